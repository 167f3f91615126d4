"""The GPU machine code of every function in a build folder's objects."""

import json
import os
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

BUNDLE_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
# `s_getpc_b64` then `s_add_u32` with a literal: an address relative to the latter.
RELATIVE = re.compile(r"s_add_u32 (s\d+), \1, (0x[0-9a-f]+|-?\d+)$")


def llvm(tool, *arguments):
    # A distribution's unversioned LLVM may be too old to know the GPU.
    in_rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"), f"llvm/bin/llvm-{tool}")
    program = shutil.which(in_rocm) or shutil.which(f"llvm-{tool}-19") or f"llvm-{tool}"
    return subprocess.run([program, *arguments], check=True, capture_output=True, text=True).stdout


def code_objects(host_object, scratch):
    bundle = scratch / "bundle"
    llvm("objcopy", f"--dump-section=.hip_fatbin={bundle}", host_object, scratch / "unused")
    data = bundle.read_bytes()
    assert data.startswith(BUNDLE_MAGIC), f"{host_object}: not a plain offload bundle"
    (count,) = struct.unpack_from("<Q", data, len(BUNDLE_MAGIC))
    at = len(BUNDLE_MAGIC) + 8
    for _ in range(count):
        offset, size, name_length = struct.unpack_from("<QQQ", data, at)
        target = data[at + 24 : at + 24 + name_length].decode()
        at += 24 + name_length
        if size:
            yield target, data[offset : offset + size]


def functions(code, scratch):
    """Yields each function's instructions, and each kernel's descriptor, free of addresses."""
    path = scratch / "code.o"
    path.write_bytes(code)
    symbols = []
    for line in llvm("nm", "--defined-only", "--print-size", path).splitlines():
        address, size, kind, name = line.split()
        symbols.append((int(address, 16), int(size, 16), kind, name))

    def place(address):
        inside = (f"{name}+{address - start}" for start, size, _, name in symbols if 0 <= address - start < size)
        return next(inside, "unnamed data")

    instructions, after_getpc = {}, 0
    for line in llvm("objdump", "-d", path).splitlines():
        if found := re.match(r"\s+(.*?)\s*// ([0-9A-F]+): ([0-9A-F ]+)", line):
            text, address, encoding = found[1], int(found[2], 16), found[3].strip()
            if after_getpc == 2 and (relative := RELATIVE.match(text)):
                (distance,) = struct.unpack("<i", struct.pack("<I", int(relative[2], 0) & 0xFFFFFFFF))
                encoding = f"{encoding.split()[0]} {place(address + distance)}"
            elif after_getpc == 1 and text.startswith("s_addc_u32"):
                # The upper half of that distance says only whether it points back or ahead.
                encoding = encoding.split()[0]
            after_getpc = 2 if text.startswith("s_getpc_b64") else after_getpc - 1
            instructions[address] = encoding

    for start, size, kind, name in symbols:
        if name.endswith(".kd"):
            # Descriptors are in the first segment, where addresses are offsets. Bytes 16 to 24 are
            # the distance to the code.
            yield name, code[start : start + 16] + code[start + 24 : start + size]
        elif start in instructions:
            yield name, tuple(instructions[at] for at in range(start, start + size, 4) if at in instructions)


def of_build(folder):
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for command in json.loads((folder / "compile_commands.json").read_text()):
            if "--offload-host-only" not in command["arguments"]:
                for target, code in code_objects(folder / command["output"], Path(scratch)):
                    for name, body in functions(code, Path(scratch)):
                        found.setdefault(f"{target} {name}", set()).add(body)
    return found


def compare(one, other):
    """Returns how many functions and descriptors there are, and the names of those that differ."""
    one, other = of_build(one), of_build(other)
    assert one, "no machine code was found"
    names = sorted(one.keys() | other.keys())
    return len(names), [name for name in names if one.get(name) != other.get(name)]
