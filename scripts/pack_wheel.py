#!/usr/bin/env python3
"""Packs a gpumake that is already built into a wheel like maturin's, for tests and benchmarks.

Usage: pack_wheel.py PROGRAM FOLDER
"""

import base64
import hashlib
import sys
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def pack(program: Path, folder: Path) -> None:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    version = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    stem, tag = f"gpumake-{version}", "py3-none-any"
    metadata = ["Metadata-Version: 2.1", "Name: gpumake", f"Version: {version}"]
    metadata += [f"Requires-Dist: {requirement}" for requirement in project["dependencies"]]
    sources = filter(Path.is_file, (ROOT / "python/gpumake").iterdir())
    files = {f"gpumake/{file.name}": file.read_bytes() for file in sources}
    files[f"{stem}.data/scripts/gpumake"] = program.read_bytes()
    files[f"{stem}.dist-info/METADATA"] = "\n".join(metadata).encode()
    wheel = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n"
    files[f"{stem}.dist-info/WHEEL"] = wheel.encode()

    def row(name: str, data: bytes) -> str:
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        return f"{name},sha256={digest},{len(data)}\n"

    record = f"{stem}.dist-info/RECORD"
    files[record] = ("".join(row(*file) for file in files.items()) + f"{record},,\n").encode()
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{stem}-{tag}.whl", "w") as archive:
        for name, data in files.items():
            header = zipfile.ZipInfo(name)
            header.external_attr = 0o100755 << 16
            archive.writestr(header, data)


if __name__ == "__main__":
    pack(*map(Path, sys.argv[1:]))
