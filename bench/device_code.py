"""Reads the device code out of an object file, without the tool under measurement."""

import hashlib
import struct
from collections.abc import Iterator
from pathlib import Path

from bench.process import BenchError

FATBIN_MAGIC = 0xBA55ED50


def digest(path: Path) -> str:
    """A hash of every PTX and machine-code image in the object at `path`."""
    found = sorted(images(section(path.read_bytes(), b".nv_fatbin")))
    if not found:
        raise BenchError(f"{path} holds no device code")
    hasher = hashlib.sha256()
    for kind, architecture, contents in found:
        hasher.update(struct.pack("<HIQ", kind, architecture, len(contents)) + contents)
    return hasher.hexdigest()


def section(elf: bytes, name: bytes) -> bytes:
    """The contents of a section of a 64-bit little-endian ELF file; empty if there is none."""
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    names = headers[names_index][1]
    for name_offset, offset, size in headers:
        if elf.startswith(name + b"\0", names + name_offset):
            return elf[offset : offset + size]
    return b""


def images(fatbin: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each image's kind, architecture and bytes."""
    if not fatbin:
        return
    magic, position, size = struct.unpack_from("<I2xHQ", fatbin)
    if magic != FATBIN_MAGIC:
        raise BenchError("an object's device code is not a fatbin")
    end = position + size
    while position < end:
        kind, header_size, size, architecture = struct.unpack_from("<H2xIQ12xI", fatbin, position)
        start = position + header_size
        position = start + size
        yield kind, architecture, fatbin[start:position]
