#!/usr/bin/env python3
"""Checks that includes point one way, and that only a vendor's own folder asks for the vendor."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each may include those before it.
LAYERS = [
    "util",
    "os",
    "core",
    "worker",
    "backend",
    "derive",
    "binary",
    "select",
    "probe",
    "hosts",
    "reserve",
    "cuda",
    "measure",
]

# These reach the core only through the public headers.
OUTSIDERS = {"unpack": {"util"}, "report": {"report", "util", "os"}, "cli": {"cli", "util", "os"}}

# A backend's folder is its own, but for these.
OPEN_FOLDERS = {
    "backend/cache": {"probe"},
    "backend/failures": {"probe", "measure"},
    "backend/ledger": {"reserve"},
    "backend/graphics": {"cuda"},
    "backend/nvidia": {"cuda", "measure"},
}

VENDOR_TESTS = {
    "backend/nvidia": re.compile(r'"nvidia"|SOURCE_(NVML|CUDA|NVIDIA_MODULE)\b|_is_nvidia\b'),
    "backend/amd": re.compile(r'"amd"|SOURCE_AMDGPU\b'),
    "backend/intel": re.compile(r'"intel"|SOURCE_INTEL\b'),
}

# The lock key is a frozen format, and reports of vendors' tools are read outside the core.
MAY_NAME_VENDORS = {"core/lock_key.c", "report/record.c", "report/record.h", "report/join.c"}


def folder_of(name: str) -> str:
    parts = name.split("/")
    return "/".join(parts[:2]) if parts[0] == "backend" and len(parts) > 2 else parts[0]


def may_use(name: str, folder: str) -> bool:
    return folder == folder_of(name) or folder_of(name) in OPEN_FOLDERS.get(folder, ())


def may_include(name: str, target: str) -> bool:
    layer, target_layer = name.split("/")[0], target.split("/")[0]
    if layer in OUTSIDERS:
        # A pasted failure has the same name, cause and fix as one that a probe finds.
        return target_layer in OUTSIDERS[layer] or target.endswith(("problems.def", "releases.def"))
    if target == "backends.def" or name == "services.c":
        return True
    if folder_of(target).startswith("backend/") and not may_use(name, folder_of(target)):
        return False
    return target_layer in LAYERS[: LAYERS.index(layer) + 1]


def faults_in(name: str, text: str) -> Iterator[str]:
    for target in re.findall(r'^#include "(.+)"', text, re.MULTILINE):
        if not may_include(name, target):
            yield f"{name} may not include {target}"
    for folder, test in VENDOR_TESTS.items():
        found = test.search(text)
        if found and not may_use(name, folder) and name not in MAY_NAME_VENDORS:
            yield f"{name} has {found[0]}, which belongs in {folder}"


def main() -> int:
    paths = [path for top in ("src", "cli") for path in (ROOT / top).rglob("*.[ch]")]
    names = [path.relative_to(ROOT).as_posix().removeprefix("src/") for path in paths]
    faults = [
        f
        for name, path in zip(names, paths, strict=True)
        for f in faults_in(name, path.read_text())
    ]
    for fault in sorted(faults):
        print(fault)
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
