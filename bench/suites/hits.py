"""The time of a hit, beside ccache's."""

from contextlib import ExitStack
from pathlib import Path

from bench import tools
from bench.process import run as run_program
from bench.suite import Context, Suite
from bench.suites.overhead import SMALL, THRUST
from bench.tools import CCACHE, GPUMAKE, Tool

HITS = 61
CXX = """\
#include <string>
#include <vector>

std::string first(const std::vector<std::string>& words) { return words.at(0); }
"""
FILES = [
    ("a small CUDA file", "small.cu", SMALL.replace("N", "1")),
    ("a CUDA file on Thrust", "sort.cu", THRUST.replace("N", "1")),
    ("a small C++ file", "small.cpp", CXX),
]


def compile_file(tool: Tool, compiler: str | Path, file: str) -> float:
    build, output = tool.build, f"{tool.name}.o"
    (build.source / output).unlink(missing_ok=True)
    command = [build.launcher or "", compiler, "-O2", "-c", file, "-o", output]
    return run_program(command, build.source, build.variables).seconds


def run(context: Context) -> None:
    source, results = context.work / "source", context.results
    source.mkdir()
    for _, file, text in FILES:
        (source / file).write_text(text, "utf-8")
    with ExitStack() as stack:
        pair = [stack.enter_context(tools.start(it, context, source)) for it in (GPUMAKE, CCACHE)]
        for title, file, _ in FILES:
            compiler = context.nvcc if file.endswith(".cu") else "g++"
            # By turns, so that both meet the same load. The first round fills the caches.
            rounds = [[compile_file(it, compiler, file) for it in pair] for _ in range(1 + HITS)]
            ours, theirs = (
                results.record(title, tool.label, seconds)
                for tool, seconds in zip(pair, zip(*rounds[1:], strict=True), strict=True)
            )
            results.at_most(f"{title}: time relative to ccache", ours / theirs, 1.0)
            own, peer = (tool.take_counters() for tool in pair)
            if (own["calls"].get("hit"), peer["hits"]) != (HITS, HITS):
                results.fail(f"{title}: not all repeats were hits: {own}, {peer}")


SUITE = Suite("Hits beside ccache", run, tools.prepare)
