"""Embedding one large file in a program: a manifest's [[embed]] beside bin2c and gcc."""

import random
import shutil
import zlib
from pathlib import Path

from bench.process import run as run_program
from bench.suite import Context, Size, Suite

MEGABYTES = {Size.TINY: 1, Size.SMALL: 10, Size.FULL: 50}

MANIFEST = """\
[project]
name = "embedding"
version = "1.0.0"

[[embed]]
name = "data"
sources = ["blob.bin"]
format = "source"

[[executable]]
name = "checksum"
sources = ["main.c"]
uses = ["data"]
"""

# Prints the Adler-32 checksum of the embedded bytes.
PROGRAM = """\
#include <stdio.h>
#include "data.h"

int main(void) {
    unsigned long low = 1, high = 0;
    for (size_t index = 0; index < SIZE; ++index) {
        low = (low + data_blob[index]) % 65521;
        high = (high + low) % 65521;
    }
    printf("%lu", high << 16 | low);
}
"""


def with_bin2c(context: Context, source: Path) -> float:
    bin2c = context.nvcc.resolve().with_name("bin2c")
    script = 'mkdir -p bin2c && "$0" --const --name data_blob blob.bin >bin2c/data.h'
    steps: list[list[str | Path]] = [
        ["sh", "-c", script, bin2c],
        ["gcc", "-O2", "-Ibin2c", "main.c", "-o", "bin2c/checksum"],
    ]
    return sum(run_program(step, source).seconds for step in steps)


def with_gpumake(context: Context, source: Path) -> float:
    """A cold build: no outputs, and an empty cache."""
    for folder in source / "gpumake-out", context.work / "cache":
        shutil.rmtree(folder, ignore_errors=True)
    return run_program([context.gpumake, "build"], source, context.variables()).seconds


def run(context: Context) -> None:
    megabytes = MEGABYTES[context.size]
    # Random bytes are the cache's worst case, since they do not compress.
    data = random.Random(0).randbytes(megabytes * 10**6)
    source = context.work / "source"
    source.mkdir()
    (source / "blob.bin").write_bytes(data)
    (source / "main.c").write_text(PROGRAM.replace("SIZE", str(len(data))))
    (source / "gpumake.toml").write_text(MANIFEST)

    results, scenario = context.results, f"{megabytes} MB into a program, cold"
    peer = results.record(
        scenario, "bin2c and gcc", context.repeat(lambda: with_bin2c(context, source))
    )
    ours = results.record(
        scenario, "gpumake", context.repeat(lambda: with_gpumake(context, source))
    )
    results.at_least("times faster than bin2c and gcc", peer / ours, 20)
    for program in "bin2c/checksum", "gpumake-out/release/bin/checksum":
        if run_program([source / program]).stdout != str(zlib.adler32(data)):
            results.fail(f"{program} does not hold the file's bytes")


SUITE = Suite("Embedding a large file", run)
