"""The launcher beside nvcc, ccache and sccache, on candle-kernels under CMake and Ninja.

All tools build one source folder, because nvcc puts the source's path into the names of static
kernels; their machine code can then be compared byte for byte. Each scenario starts from the
builds of the one before, and the edits add up.
"""

import argparse
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import candle, tools
from bench.edit import Edit
from bench.memory import PeakMemory
from bench.process import cores, progress, side_by_side
from bench.suite import Context, Suite, some_of
from bench.tools import CACHES, CCACHE, GPUMAKE, NVCC, SCCACHE, SERIAL, Tool

SCENARIOS = {
    "cold": "cold",
    "warm": "outputs removed, cache warm",
    "host": "one host line edited",
    "header": "a comment in the shared header",
}
# One file keeps no more than this many cores busy, so builds of one file can share a machine.
CORES_FOR_ONE_FILE = 4
# ccache does not trust a file that is as new as the compile, and would skip its fast path.
SETTLING_SECONDS = 1.0


@dataclass
class Trial:
    """One tool in one scenario. All but `seconds` describe its first run."""

    tool: Tool
    seconds: list[float] = field(default_factory=list)
    rebuilt: list[Path] = field(default_factory=list)
    device_code: dict[str, str] = field(default_factory=dict)
    counters: dict[str, Any] = field(default_factory=dict)

    def build(self) -> None:
        build = self.tool.build
        before = build.objects()
        self.seconds.append(build.run().seconds)
        counters = self.tool.take_counters()
        if len(self.seconds) == 1:
            self.rebuilt = [path for path, at in build.objects().items() if before.get(path) != at]
            self.device_code = build.device_code()
            self.counters = counters

    def undo_repeats(self) -> None:
        """Builds the objects of the first run again, once the source is back at that revision."""
        if len(self.seconds) > 1:
            for path in self.rebuilt:
                path.unlink()
            self.tool.build.run()
            self.tool.take_counters()

    def ran_plain_nvcc(self) -> bool:
        """On a miss, ccache runs the real nvcc on the real source."""
        missed = self.tool.name == CCACHE and self.counters["hits"] == 0
        return missed or self.tool.name in (SERIAL, NVCC)


class Comparison:
    """The scenarios, over one source folder and every tool's build of it."""

    def __init__(self, context: Context, source: Path, started: list[Tool]) -> None:
        self.context = context
        self.source = source
        self.tools = {tool.name: tool for tool in started}
        self.memory = PeakMemory(context.gpumake)
        self.medians: dict[str, dict[str, float]] = {}
        self.reference: dict[str, str] | None = None

    def trials(self, *names: str) -> list[Trial]:
        return [Trial(tool) for name, tool in self.tools.items() if name in names]

    def cold(self) -> None:
        trials = self.trials(*self.tools)
        for trial in trials:
            self.build([trial])
            self.record("cold", trial)
        self.reference = plain_device_code(trials)
        self.check("cold", trials)

    def warm(self) -> None:
        trials = self.trials(*CACHES)
        for trial in trials:
            while not trial.seconds or self.context.wants_repeat(trial.seconds):
                trial.tool.build.remove_objects()
                trial.build()
            self.record("warm", trial)
        self.check("warm", trials)

    def one_file_edit(self, scenario: str, edit: Edit) -> None:
        trials = self.trials(NVCC, *CACHES)
        room = cores() >= CORES_FOR_ONE_FILE * len(trials)
        together = room and len(trials) > 1 and not self.context.options.one_at_a_time
        if together:
            self.context.results.note(f"{SCENARIOS[scenario]}: the tools ran at the same time.")
        self.edit(scenario, edit, trials, together)

    def header_edit(self, edit: Edit) -> None:
        # ccache's misses stand for plain nvcc here, which saves a whole cold build.
        names = CACHES if CCACHE in self.tools else (NVCC, *CACHES)
        self.edit("header", edit, self.trials(*names), together=False)

    def edit(self, scenario: str, edit: Edit, trials: list[Trial], together: bool) -> None:
        """Builds after the edit; the quick caches do so again, each time with a new revision."""
        path = self.source / edit.file
        original = path.read_text(encoding="utf-8")
        times: list[int] = []
        due = trials
        while due:
            path.write_text(edit.apply(original, len(times) + 1), encoding="utf-8")
            times.append(path.stat().st_mtime_ns)
            for group in [due] if together else [[trial] for trial in due]:
                self.build(group)
            caches = (trial for trial in due if trial.tool.name in CACHES)
            due = [trial for trial in caches if self.context.wants_repeat(trial.seconds)]
        for trial in trials:
            self.record(scenario, trial)
        self.reference = plain_device_code(trials)
        self.check(scenario, trials)

        # With its old time, the file is up to date for the tools that built it only once.
        path.write_text(edit.apply(original, 1), encoding="utf-8")
        os.utime(path, ns=(times[0], times[0]))
        side_by_side(Trial.undo_repeats, trials)

    def build(self, trials: list[Trial]) -> None:
        with self.memory.watching():
            side_by_side(Trial.build, trials)

    def record(self, scenario: str, trial: Trial) -> None:
        results, title = self.context.results, SCENARIOS[scenario]
        details: dict[str, Any] = {"objects": len(trial.rebuilt), "counters": trial.counters}
        median = results.record(title, trial.tool.label, trial.seconds, **details)
        self.medians.setdefault(scenario, {})[trial.tool.name] = median
        if not trial.rebuilt:
            results.fail(f"{title}: {trial.tool.label} built nothing")
        if trial.tool.name == GPUMAKE:
            progress(f"    {trial.counters}")

    def check(self, scenario: str, trials: list[Trial]) -> None:
        """Compares each cache's device code with plain nvcc's."""
        results, title = self.context.results, SCENARIOS[scenario]
        if self.reference is None:
            results.note(f"{title}: device code not compared, as plain nvcc did not run.")
            return
        equal = []
        for trial in trials:
            if trial.ran_plain_nvcc():
                continue
            wrong = [n for n, code in self.reference.items() if trial.device_code.get(n) != code]
            if wrong:
                report = results.fail if trial.tool.name == GPUMAKE else results.note
                report(f"{title}: {trial.tool.label} differs from nvcc in {', '.join(wrong)}.")
            else:
                equal.append(trial.tool.label)
        if equal:
            results.note(f"{title}: device code equals plain nvcc's for {', '.join(equal)}.")

    def judge(self, scenario: str) -> None:
        """Sets the scenario's figure beside its target, if the tools that it names have run."""
        results, title, medians = (
            self.context.results,
            SCENARIOS[scenario],
            self.medians.get(scenario, {}),
        )
        rivals = {"cold": [NVCC], "warm": [CCACHE]}.get(scenario, [NVCC, CCACHE, SCCACHE])
        best = min(
            (name for name in rivals if name in medians), key=medians.__getitem__, default=""
        )
        if not best or GPUMAKE not in medians:
            return
        ratio, label = medians[GPUMAKE] / medians[best], tools.LABELS[best]
        if scenario in ("host", "header"):
            results.at_least(f"{title}: times faster than {label}", 1 / ratio, 5)
        else:
            results.at_most(f"{title}: time relative to {label}", ratio, 1.0)


def plain_device_code(trials: list[Trial]) -> dict[str, str] | None:
    return next((trial.device_code for trial in trials if trial.ran_plain_nvcc()), None)


def run(context: Context) -> None:
    workload = candle.WORKLOADS[context.size]
    source = candle.check_out(context, "source")
    with ExitStack() as stack:
        names = context.options.tools
        started = [stack.enter_context(tools.start(name, context, source)) for name in names]
        side_by_side(
            lambda tool: tool.build.configure(context.nvcc, workload.architectures), started
        )
        time.sleep(SETTLING_SECONDS)
        for tool in started:
            tool.take_counters()

        comparison = Comparison(context, source, started)
        steps: dict[str, Callable[[], None]] = {
            "cold": comparison.cold,
            "warm": comparison.warm,
            "host": lambda: comparison.one_file_edit("host", workload.host_edit),
            "header": lambda: comparison.header_edit(workload.header_edit),
        }
        for scenario, step in steps.items():
            if scenario == "cold" or scenario in context.options.scenarios:
                step()
                comparison.judge(scenario)
    comparison.memory.judge(context.results)


def prepare(folder: Path) -> None:
    candle.prepare(folder)
    tools.prepare(folder)


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `launcher`").add_argument
    add(
        "--tools",
        type=some_of(tools.LABELS),
        default=[GPUMAKE, NVCC, CCACHE, SCCACHE],
        help=f"default: %(default)s; `{SERIAL}` is nvcc without --threads, as CMake runs it",
    )
    add(
        "--scenarios",
        type=some_of(SCENARIOS),
        default=list(SCENARIOS),
        help="default: %(default)s; cold always runs, to fill the caches",
    )
    add(
        "--one-at-a-time",
        action="store_true",
        help="never let the tools build one edited file at the same time, however many cores idle",
    )


SUITE = Suite("The launcher on candle-kernels", run, prepare, add_options, default=True)
