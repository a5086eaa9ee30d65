"""The time and memory of a hit on a C file with very many headers, in many include folders."""

from pathlib import Path

from bench import process
from bench.process import BenchError
from bench.suite import Context, Size, Suite

COUNTS = {Size.TINY: (100, 1000), Size.SMALL: (1000, 10_000), Size.FULL: (1000, 10_000)}
HEADERS_IN_A_FOLDER = 50
HITS = 21


def write_project(folder: Path, count: int) -> list[str]:
    """Writes a source that includes `count` headers, and gives the flags that compile it."""
    folders = [f"part{number}" for number in range(count // HEADERS_IN_A_FOLDER)]
    for number in range(count):
        header = folder / folders[number % len(folders)] / f"{number}.h"
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(f"#pragma once\nint value{number};\n")
    (folder / "all.c").write_text("".join(f'#include "{number}.h"\n' for number in range(count)))
    return [*(f"-I{name}" for name in folders), "-c", "all.c"]


def measure(context: Context, count: int) -> tuple[float, float]:
    """The seconds and megabytes of a hit."""
    folder, scenario = context.work / str(count), f"{count:,} headers"
    command = [str(context.gpumake), "gcc", *write_project(folder, count)]
    plain = process.run(command[1:], folder, context.variables())
    miss, *hits = (process.run(command, folder, context.variables()) for _ in range(1 + HITS))
    if min(hit.seconds for hit in hits) > miss.seconds / 2:
        raise BenchError("the calls were not hits")
    record = context.results.record
    record(scenario, "gcc", [plain.seconds])
    record(scenario, "a miss", [miss.seconds])
    record(scenario, "a miss's memory", [miss.peak_bytes / 1e6], "MB")
    return (
        record(scenario, "a hit", [hit.seconds for hit in hits]),
        record(scenario, "a hit's memory", [hit.peak_bytes / 1e6 for hit in hits], "MB"),
    )


def run(context: Context) -> None:
    few, many = COUNTS[context.size]
    (short, _), (long, megabytes) = measure(context, few), measure(context, many)
    context.results.at_most("the larger hit's time over the smaller's", long / short, many / few)
    context.results.at_most("the larger hit's memory, in MB", megabytes, 100)


SUITE = Suite("A hit with many headers", run)
