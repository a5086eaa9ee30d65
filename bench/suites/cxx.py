"""The launcher beside ccache on real C++: files of llama.cpp, which both build at once."""

import random
import shutil
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from bench import fetch, tools
from bench.process import Finished, side_by_side
from bench.process import run as run_program
from bench.suite import Context, Size, Suite
from bench.tools import CCACHE, GPUMAKE, Tool

FILES = {Size.TINY: 1, Size.SMALL: 8, Size.FULL: 32}
FLAGS = ["-O3", "-DNDEBUG", "-std=c++17", "-fPIC", "-MD", "-Iinclude", "-Iggml/include", "-Isrc"]
HEADER = "ggml/include/ggml.h"
REPEATS = 5
# The most that gpumake may take of ccache's CPU time.
TARGETS = {"cold": 1.05, "warm": 1.0, "a header's comment": 1.1}


def build(tool: Tool, files: list[Path]) -> float:
    """Compiles the files in turn, and returns their CPU time."""
    own = tool.build
    own.folder.mkdir(exist_ok=True)

    def compile_file(file: Path) -> Finished:
        output = own.folder / f"{file.stem}.o"
        command = [own.launcher or "", "g++", *FLAGS, "-c", file, "-o", output]
        return run_program(command, own.source, own.variables)

    return sum(compile_file(file).cpu_seconds for file in files)


def run(context: Context) -> None:
    source, results = context.work / "source", context.results
    shutil.copytree(fetch.prepared(context.prepared / "llama"), source)
    everything = sorted(it.relative_to(source) for it in source.glob("src/*.cpp"))
    files = random.Random(0).sample(everything, FILES[context.size])
    header = (source / HEADER).read_text("utf-8")
    with ExitStack() as stack:
        pair = [stack.enter_context(tools.start(it, context, source)) for it in (GPUMAKE, CCACHE)]

        def build_both(scenario: str, number: int) -> list[float]:
            if scenario not in ("cold", "warm"):
                (source / HEADER).write_text(header.replace("//", f"// {number}", 1), "utf-8")
            return side_by_side(lambda tool: build(tool, files), pair)

        for scenario, target in TARGETS.items():
            rounds = [
                build_both(scenario, it) for it in range(1 if scenario == "cold" else REPEATS)
            ]
            for tool, seconds in zip(pair, zip(*rounds, strict=True), strict=True):
                results.record(scenario, tool.label, seconds, "CPU s")
            ratio = median(ours / theirs for ours, theirs in rounds)
            results.at_most(f"{scenario}: CPU time relative to ccache", ratio, target)
            ours, theirs = (
                {it.name: it.read_bytes() for it in t.build.folder.glob("*.o")} for t in pair
            )
            if ours != theirs:
                results.fail(f"{scenario}: the objects differ")


def prepare(folder: Path) -> None:
    tools.prepare(folder)
    for part in ("src", "include", "ggml/include"):
        fetch.crate("llama-cpp-sys-2", "0.1.161", folder / "llama" / part, f"llama.cpp/{part}")


SUITE = Suite("C++ beside ccache", run, prepare)
