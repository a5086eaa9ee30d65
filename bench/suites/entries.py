"""The time of a hit in a cache with one result, and in one with very many."""

import os
import shutil
from pathlib import Path

from bench import process
from bench.process import BenchError
from bench.suite import Context, Size, Suite

COUNTS = {Size.TINY: 100, Size.SMALL: 10_000, Size.FULL: 100_000}
HITS = 201
KERNEL = "__global__ void twice(float* values) { values[threadIdx.x] *= 2; }\n"


def fill(folder: Path, count: int) -> None:
    """Adds copies of a folder's smallest file, under random names. No hit reads them."""
    smallest = min((path.read_bytes() for path in folder.glob("*/*")), key=len)
    for _ in range(count):
        name = os.urandom(32).hex()
        (folder / name[:2]).mkdir(exist_ok=True)
        (folder / name[:2] / name).write_bytes(smallest)


def run(context: Context) -> None:
    count, work = COUNTS[context.size], context.work
    (work / "k.cu").write_text(KERNEL)

    def call(cache: str) -> float:
        (work / "k.o").unlink(missing_ok=True)
        command = [str(context.gpumake), str(context.nvcc), "-c", "k.cu"]
        return process.run(command, work, context.variables(cache)).seconds

    miss = call("few")
    shutil.copytree(work / "few", work / "many")
    for kind in "entries", "blobs":
        fill(next((work / "many").glob(f"store-*/{kind}")), count)
    os.sync()

    # By turns, so that both meet the same load.
    few, many = zip(*((call("few"), call("many")) for _ in range(HITS)), strict=True)
    if min(many) > miss / 2:
        raise BenchError("the calls were not hits")
    small = context.results.record("a hit", "one result", list(few))
    large = context.results.record("a hit", f"{count:,} more entries and blobs", list(many))
    context.results.at_most("the large cache over the small one", large / small, 1.1)


SUITE = Suite("A hit in a large cache", run)
