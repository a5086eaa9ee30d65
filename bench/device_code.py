"""Reads the device code out of an object file, without the tool under measurement."""

import hashlib
import struct
from collections.abc import Iterator
from pathlib import Path

from bench.process import BenchError

FATBIN_MAGIC = 0xBA55ED50
MACHINE_CODE = 2
# The option of nvcc without which this module cannot read an image.
READABLE = "--no-compress"
# The sections of a cubin that hold kernels and their constants. Others hold names, which may have a
# process id, and the order of symbols and ptxas's command line, which differ with its threads.
CODE_SECTIONS = (b".text.", b".nv.constant", b".nv.global.init")


def digest(path: Path) -> str:
    """A hash of the machine code of every kernel in the object at `path`."""
    fatbins = (
        it for name, it in sections(path.read_bytes()) if name in (b".nv_fatbin", b"__nv_relfatbin")
    )
    found = sorted(
        (architecture, hashlib.sha256(contents).hexdigest())
        for fatbin in fatbins
        for kind, architecture, image in images(fatbin)
        if kind == MACHINE_CODE
        for name, contents in sections(image)
        if name.startswith(CODE_SECTIONS)
    )
    return hashlib.sha256(repr(found).encode()).hexdigest()


def sections(elf: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and contents of each section of a 64-bit little-endian ELF file."""
    if not elf.startswith(b"\x7fELF"):
        raise BenchError("an object or a cubin is not an ELF file")
    (table,) = struct.unpack_from("<Q", elf, 0x28)
    entry_size, count, names_index = struct.unpack_from("<HHH", elf, 0x3A)
    headers = [struct.unpack_from("<I20xQQ", elf, table + i * entry_size) for i in range(count)]
    names = headers[names_index][1]
    for name, offset, size in headers:
        yield elf[names + name : elf.index(0, names + name)], elf[offset : offset + size]


def images(fatbin: bytes) -> Iterator[tuple[int, int, bytes]]:
    """Each image's kind, architecture and bytes."""
    magic, position, size = struct.unpack_from("<I2xHQ", fatbin)
    if magic != FATBIN_MAGIC:
        raise BenchError("an object's device code is not a fatbin")
    end = position + size
    while position < end:
        kind, header_size, size, architecture = struct.unpack_from("<H2xIQ12xI", fatbin, position)
        start = position + header_size
        position = start + size
        yield kind, architecture, fatbin[start:position]
