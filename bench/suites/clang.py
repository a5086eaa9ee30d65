"""HIP and CUDA through clang, beside ccache, for two architectures.

It uses the compilers and libraries that `scripts/install-tools` installs. The tools build in turn.
"""

import argparse
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from bench import candle, fetch, tools
from bench.edit import Edit
from bench.process import Finished
from bench.process import run as run_program
from bench.suite import Context, Suite, some_of
from bench.tools import CCACHE, GPUMAKE, Tool
from bench.workloads import EDITS, HELPER, OWN_SOURCES, QUANTIZED, Workload

INSTALLED = Path(os.environ.get("GPUMAKE_TEST_TOOLS", Path.home() / ".cache/gpumake-check"))
HITS = 41
# A fixed id, so that the two tools' objects can be compared.
COMMON = "-cuid=benchmark -MD -c"


@dataclass(frozen=True)
class Case:
    compiler: str
    workload: Workload


SORT = Workload(
    "rocPRIM's sort, clang 22",
    OWN_SOURCES,
    "sort.hip",
    "-O3 -std=c++17 -w -isystem {prepared}/rocprim --rocm-path=/usr --offload-arch=gfx90a"
    " --offload-arch=gfx906 --rocm-device-lib-path=/usr/lib/x86_64-linux-gnu/amdgcn/bitcode",
    {
        "field": Edit("sort.hip", "struct Options {", "{old}\n    int added;"),
        "kernel": Edit("sort.hip", "= threadIdx.x;", "= threadIdx.x + 1;"),
    },
)
FOR_OLD_ROCM = "-include old_hip.h -mcode-object-version=4"
CASES = {
    "hip": Case("clang++-22", replace(SORT, flags=f"{SORT.flags} {FOR_OLD_ROCM}")),
    "old-hip": Case("clang++-15", replace(SORT, title="rocPRIM's sort, clang 15")),
    "cuda": Case(
        "clang++-22",
        replace(
            QUANTIZED,
            title="candle's quantized.cu as CUDA, clang 22",
            flags=f"-O3 -std=c++17 -w --cuda-path={INSTALLED}/cuda-13.0-curand/nvidia/cu13"
            " --offload-arch=sm_80 --offload-arch=sm_90",
            edits={"helper": Edit("quantized.cu", "", HELPER)},
        ),
    ),
}


def measure(context: Context, case: Case) -> None:
    workload, results, source = case.workload, context.results, context.work / "source"
    workload.check_out(context.prepared, source)
    flags = [*workload.arguments(context.prepared), *COMMON.split()]

    def build(tool: Tool) -> Finished:
        own = tool.build
        own.folder.mkdir(exist_ok=True)
        command = [own.launcher or "", case.compiler, *flags, workload.file]
        return run_program([*command, "-o", own.folder / "file.o"], source, own.variables)

    def compare(scenario: str, pair: list[Tool], runs: int = 1) -> tuple[float, float]:
        """How many times faster gpumake is, and its CPU time relative to ccache's."""
        title, seconds, cpu = f"{workload.title}: {scenario}", [], []
        rounds = [[build(tool) for tool in pair] for _ in range(runs)]
        for tool, own in zip(pair, zip(*rounds, strict=True), strict=True):
            counters = tool.take_counters()
            seconds.append(
                results.record(title, tool.label, [it.seconds for it in own], **counters)
            )
            cpu.append(results.record(title, f"{tool.label}, CPU", [it.cpu_seconds for it in own]))
        if len({(tool.build.folder / "file.o").read_bytes() for tool in pair}) > 1:
            results.fail(f"{title}: the objects differ")
        return seconds[1] / seconds[0], cpu[0] / cpu[1]

    with ExitStack() as stack:
        pair = [stack.enter_context(tools.start(it, context, source)) for it in (GPUMAKE, CCACHE)]
        faster, cpu = compare("cold", pair)
        results.at_least(f"{workload.title}: times faster, cold", faster, 1.5)
        results.at_most(f"{workload.title}: relative CPU time, cold", cpu, 1.1)
        results.at_least(f"{workload.title}: times faster, a hit", compare("hit", pair, HITS)[0], 1)
        for name, edit in workload.edits.items():
            path = source / edit.file
            path.write_text(edit.apply(path.read_text("utf-8"), 1), "utf-8")
            faster, _ = compare(EDITS[name], pair)
            if name != "kernel":
                results.at_least(f"{workload.title}: times faster, a host edit", faster, 4)


def run(context: Context) -> None:
    for name in context.options.clang_cases:
        measure(replace(context, work=context.work / name), CASES[name])
        shutil.rmtree(context.work / name)


def prepare(folder: Path) -> None:
    tools.prepare(folder)
    candle.prepare(folder)
    fetch.debian_files("librocprim-dev", "usr/include", folder / "rocprim")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `clang`").add_argument
    add("--clang-cases", type=some_of(CASES), default=list(CASES), help="default: %(default)s")


SUITE = Suite("HIP and CUDA through clang, beside ccache", run, prepare, add_options)
