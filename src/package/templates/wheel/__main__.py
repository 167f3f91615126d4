"""Prints one of the package's folders."""

import argparse

from . import get_cmake_dir, get_include_dir, get_lib_dir, get_pkgconfig_dir, get_prefix

parser = argparse.ArgumentParser(prog="python -m @PACKAGE@", description=__doc__)
choice = parser.add_mutually_exclusive_group(required=True)
for getter in get_prefix, get_include_dir, get_lib_dir, get_cmake_dir, get_pkgconfig_dir:
    flag = "--" + getter.__name__[len("get_") :].replace("_", "-")
    choice.add_argument(flag, dest="getter", action="store_const", const=getter, help=getter.__doc__)
print(parser.parse_args().getter())
