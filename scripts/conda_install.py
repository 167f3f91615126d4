"""usage: conda_install.py PREFIX SPEC...   For machines that have no conda, mamba or micromamba."""

import asyncio
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix, *specs):
    records = await solve(["conda-forge"], specs, virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)


asyncio.run(main(*sys.argv[1:]))
