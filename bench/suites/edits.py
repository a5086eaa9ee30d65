"""Everyday edits to single files of real projects, with and without -lineinfo.

Each case has its own copy of the sources and its own caches. It is built cold, and then after each
edit, and the edits add up. All tools build the one copy, so their machine code can be compared.
"""

import argparse
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from bench import tools, workloads
from bench.one_file import Compile, compile_file
from bench.process import BenchError, progress, side_by_side
from bench.suite import Context, Suite, some_of
from bench.tools import GPUMAKE, INCREMENTAL, SCCACHE, SERIAL, Tool
from bench.workloads import EDITS, WORKLOADS

COLD = "cold"
LINE_OPTIONS = {"plain": [], "lineinfo": ["-lineinfo"]}
KERNEL_EDITS = ("kernel", "template")
MOST_CPU = 1.1
# How many times faster gpumake should be than the best peer, by workload, lines and scenario.
TARGETS = {
    ("ggml", "plain", "field"): 5.0,
    ("ggml", "plain", "enum"): 5.0,
    ("candle", "lineinfo", "comment"): 4.0,
    ("torch", "plain", COLD): 1.4,
    ("torch", "plain", "kernel"): 2.2,
    ("candle", "plain", COLD): 1.3,
    ("ggml", "plain", COLD): 1.3,
}
INCREMENTAL_TARGETS = {
    ("quantized", "plain", "kernel"): 10.0,
    ("candle", "plain", "lines"): 8.0,
    ("ggml", "plain", "lines"): 8.0,
    ("candle", "plain", "template"): 4.0,
    ("flash", "plain", "template"): 2.0,
}


@dataclass(frozen=True)
class Case:
    name: str
    lines: str
    context: Context

    def run(self) -> None:
        workload, context = WORKLOADS[self.name], self.context
        source = context.work / "source"
        workload.check_out(context.prepared, source)
        with ExitStack() as stack:
            names = context.options.edit_tools
            started = [stack.enter_context(tools.start(name, context, source)) for name in names]
            code = self.measure(COLD, started)
            for scenario, edit in workload.edits.items():
                if scenario in context.options.edits:
                    path = source / edit.file
                    path.write_text(edit.apply(path.read_text("utf-8"), 1), "utf-8")
                    before, code = code, self.measure(scenario, started)
                    if scenario in KERNEL_EDITS and code == before:
                        context.results.fail(f"{workload.title}: `{scenario}` changed no kernel")

    def measure(self, scenario: str, started: list[Tool]) -> str:
        """Has each tool build the file, and returns the hash of the first one's machine code."""
        workload, context, results = WORKLOADS[self.name], self.context, self.context.results
        flags = [*workload.arguments(context.prepared), *LINE_OPTIONS[self.lines]]
        title = ", ".join([workload.title, *LINE_OPTIONS[self.lines], EDITS.get(scenario, COLD)])

        def build(tool: Tool) -> Compile:
            return compile_file(tool, context.nvcc, workload.file, flags)

        done = side_by_side(build, started) if context.options.together else map(build, started)
        compiles = {tool.name: result for tool, result in zip(started, done, strict=True)}
        for name, result in compiles.items():
            results.record(title, tools.LABELS[name], [result.seconds], "s", **result.details())
            if name in (*tools.OWN, SERIAL):
                results.record(title, f"{tools.LABELS[name]}, CPU", [result.cpu_seconds])
        code = compiles[started[0].name].device_code
        peers = {name: result for name, result in compiles.items() if name not in tools.OWN}
        for name in filter(compiles.__contains__, tools.OWN):
            progress(f"    {name} ran {compiles[name].stages}; {'; '.join(compiles[name].remarks)}")
            self.judge(name, scenario, f"{title}, {tools.LABELS[name]}", compiles[name], peers)
        return code

    def judge(
        self, name: str, scenario: str, title: str, own: Compile, peers: dict[str, Compile]
    ) -> None:
        results, targets = self.context.results, TARGETS if name == GPUMAKE else INCREMENTAL_TARGETS
        if plain := peers.get(SERIAL):
            if own.device_code != plain.device_code:
                report = results.fail if name == GPUMAKE else results.note
                report(f"{title}: the machine code is not nvcc's")
            if scenario != COLD and name == GPUMAKE:
                cpu = own.cpu_seconds / plain.cpu_seconds
                results.at_most(f"{title}: CPU time relative to nvcc", cpu, MOST_CPU)
        if peers and (target := targets.get((self.name, self.lines, scenario))):
            best = min(peer.seconds for peer in peers.values())
            results.at_least(
                f"{title}: times faster than the best peer", best / own.seconds, target
            )


def run(context: Context) -> None:
    def run_case(name: str, lines: str) -> None:
        work = context.work / f"{name}-{lines}"
        try:
            Case(name, lines, replace(context, work=work)).run()
        except BenchError as error:
            context.results.fail(str(error))

    options = context.options
    with ThreadPoolExecutor(options.cases_at_once) as pool:
        cases = [(name, lines) for name in options.workloads for lines in options.lines]
        for future in [pool.submit(run_case, *case) for case in cases]:
            future.result()


def prepare(folder: Path) -> None:
    workloads.prepare(folder)
    tools.prepare(folder)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `edits`").add_argument
    for option, known in ("--workloads", WORKLOADS), ("--edits", EDITS), ("--lines", LINE_OPTIONS):
        add(option, type=some_of(known), default=list(known), help="default: %(default)s")
    add(
        "--edit-tools",
        type=some_of(tools.LABELS),
        default=[GPUMAKE, INCREMENTAL, SERIAL, SCCACHE],
        help="default: %(default)s; ccache and kache run all of nvcc after these edits",
    )
    add("--together", action="store_true", help="let the tools build at the same time")
    add("--cases-at-once", type=int, default=1, help="workloads to run side by side (default: 1)")


SUITE = Suite("Edits to real code", run, prepare, add_options, default=True)
