"""Makes an archive with the shape of a full CK build, without the hundred CPU-hours.

Each member has 100 KiB of device code and 30 template functions in COMDAT groups, whose names are
500 to 2,000 characters long. Five of them are in every member. One member is compiled, and the
others are copies with its serial number replaced.
"""

import os
import random
import subprocess
import tempfile
from pathlib import Path

SERIAL = "XXXXXX"
DEVICE_CODE_SIZE = 100 << 10
FUNCTIONS = 30
SHARED = 5


def model_source(numbers):
    calls = []
    for function in range(FUNCTIONS):
        tiles = 13 + 45 * (function * 7 % FUNCTIONS) // (FUNCTIONS - 1)
        shape = ", ".join(
            "tile<{}, {}, {}, {}>".format(*numbers.sample(range(100, 1000), 4)) for _ in range(tiles)
        )
        owner = "any_traits" if function < SHARED else f"traits_{SERIAL}"
        calls.append(f"  sum += ck_tile::launch<ck_tile::{owner}, {shape}>(sum);\n")
    return f"""
namespace ck_tile {{
struct any_traits;
struct traits_{SERIAL};
template <int...> struct tile;
template <class...> [[gnu::noinline]] int launch(int seed) {{ return seed % 7; }}
}}
using ck_tile::tile;
[[gnu::used, gnu::aligned(4096), gnu::section(".hip_fatbin")]]
static const char device_code[{DEVICE_CODE_SIZE}] = "device code";
static const char *volatile registered;
[[gnu::constructor]] static void enrol() {{ registered = device_code; }}
extern "C" int entry_{SERIAL}(int sum) {{
{"".join(calls)}  return sum;
}}
"""


def write(archive, members):
    numbers = random.Random(0)
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        folder = Path(folder)
        (folder / "model.cpp").write_text(model_source(numbers))
        subprocess.run(["g++", "-O1", "-fPIC", "-c", "model.cpp"], cwd=folder, check=True)
        model = (folder / "model.o").read_bytes()
        start = model.index(b"device code")
        names = [f"kernel_{serial:06}.cpp.o" for serial in range(members)]
        for serial, name in enumerate(names):
            member = bytearray(model.replace(SERIAL.encode(), b"%06d" % serial))
            member[start : start + DEVICE_CODE_SIZE] = numbers.randbytes(DEVICE_CODE_SIZE)
            (folder / name).write_bytes(member)
        (folder / "members").write_text("\n".join(names))
        subprocess.run(["llvm-ar-19", "qcsD", "all.a", "@members"], cwd=folder, check=True)
        os.replace(folder / "all.a", archive)
