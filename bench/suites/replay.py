"""Replays the commits of any git repository on some of its CUDA files.

Each file has its own checkout and its own caches. All tools compile it at the same time after each
commit that changes one of its inputs. The first compile only fills the caches.
"""

import argparse
import math
import shlex
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bench import one_file, tools
from bench.one_file import Compile
from bench.process import BenchError, progress, side_by_side
from bench.process import run as run_program
from bench.suite import Context, Suite, some_of
from bench.tools import GPUMAKE, INCREMENTAL, SCCACHE, Tool

Step = dict[str, Compile]

# A file is heavy if its cicc takes more CPU time than this.
HEAVY_SECONDS = 5
# How many times faster than sccache each mode should be.
TARGETS = {GPUMAKE: 2.5, INCREMENTAL: 3.5}


def git(repository: Path, *arguments: str | Path) -> list[str]:
    return run_program(["git", "-C", repository, *arguments]).stdout.splitlines()


def replay(context: Context, file: str, commits: list[str], deadline: float) -> list[Step]:
    """The compiles of one file, the first commit's included."""
    options, source = context.options, context.work / "source"
    context.work.mkdir()
    git(context.work, "clone", "--shared", "--no-checkout", options.repository.absolute(), source)
    flags, steps = shlex.split(options.flags), list[Step]()

    def build(tool: Tool) -> tuple[str, Compile]:
        # sccache makes the path absolute, which shows in `__FILE__`.
        return tool.name, one_file.compile_file(tool, context.nvcc, str(source / file), flags)

    with ExitStack() as stack:
        names = options.replay_tools
        started = [stack.enter_context(tools.start(name, context, source)) for name in names]
        inputs = set[Path]()
        for commit in commits:
            changed = git(source, "diff", "--name-only", "HEAD", commit)
            git(source, "checkout", "--force", "--detach", commit)
            if time.monotonic() > deadline or not (source / file).exists():
                break
            if not steps or inputs.intersection((source / name).resolve() for name in changed):
                steps.append(dict(side_by_side(build, started)))
                listed = one_file.depfile(started[0]).read_text("utf-8").replace("\\\n", " ")
                inputs = {(source / name).resolve() for name in shlex.split(listed)}
                report(context, f"{file} at {commit[:8]}", steps[-1])
    return steps


def report(context: Context, title: str, step: Step) -> None:
    times = ", ".join(f"{name} {result.seconds:.1f} s" for name, result in step.items())
    remarks = (remark for result in step.values() for remark in result.remarks)
    progress(f"{title}: {times}; {'; '.join(remarks)}")
    codes = {name: result.device_code[:8] for name, result in step.items()}
    if len(set(codes.values())) > 1:
        is_allowed = len({code for name, code in codes.items() if name != INCREMENTAL}) == 1
        tell = context.results.note if is_allowed else context.results.fail
        tell(f"{title}: the machine code differs: {codes}")


def judge(context: Context, replayed: dict[str, list[Step]]) -> None:
    results, names = context.results, context.options.replay_tools
    everything = [step for steps in replayed.values() for step in steps[1:]]
    totals = {}
    for title, steps in [*((file, it[1:]) for file, it in replayed.items()), ("all", everything)]:
        for name in names:
            row, label = f"{title} ({len(steps)} compiles)", tools.LABELS[name]
            totals[name] = results.record(row, label, [sum(it[name].seconds for it in steps)])
            results.record(row, f"{label}, CPU", [sum(it[name].cpu_seconds for it in steps)])
    for name, target in TARGETS.items():
        if everything and name in names and SCCACHE in names:
            ratio = totals[SCCACHE] / totals[name]
            results.at_least(f"{tools.LABELS[name]}: times faster than sccache", ratio, target)
    # Verification runs every stage.
    if not everything or GPUMAKE not in names or context.options.verify:
        return
    stages = sum((Counter(step[GPUMAKE].stages) for step in everything), Counter[str]())
    results.note(f"gpumake ran {dict(stages)}.")
    pairs = (pair for steps in replayed.values() for pair in pairwise(it[GPUMAKE] for it in steps))
    heavy = [(before, after) for before, after in pairs if after.optimiser_seconds > HEAVY_SECONDS]
    needless = [after for before, after in heavy if before.device_code == after.device_code]
    results.note(f"Of {len(heavy)} long runs of the optimiser, {len(needless)} changed no kernel.")
    for reason, count in Counter(it for each in needless for it in each.remarks).most_common():
        results.note(f"{count} of those: {reason}")
    results.at_most(
        "long runs of the optimiser that changed no kernel", len(needless) / max(len(heavy), 1), 0.1
    )


def run(context: Context) -> None:
    options = context.options
    if not (options.repository and options.commits and options.files):
        raise BenchError("the suite `replay` needs --repository, --commits and --files")
    first, _, _ = options.commits.partition("..")
    later = git(
        options.repository,
        "rev-list",
        "--reverse",
        "--first-parent",
        options.commits,
        "--",
        *options.touching,
    )
    commits = [*git(options.repository, "rev-parse", first), *later]
    deadline = time.monotonic() + options.replay_seconds

    def replay_file(numbered: tuple[int, str]) -> tuple[str, list[Step]]:
        own = replace(context, work=context.work / str(numbered[0]))
        return numbered[1], replay(own, numbered[1], commits, deadline)

    judge(context, dict(side_by_side(replay_file, enumerate(options.files))))


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `replay`").add_argument
    add("--repository", type=Path, help="a git repository, which is only read")
    add("--commits", metavar="FIRST..LAST", help="FIRST fills the caches")
    add("--touching", nargs="+", default=[], metavar="PATH", help="only commits that change these")
    add("--files", nargs="+", help="the sources to compile, from the repository's root")
    add("--flags", default="", help="nvcc's, as in --flags='-O3 -Iinclude'")
    add(
        "--replay-tools",
        type=some_of(tools.LABELS),
        default=[GPUMAKE, SCCACHE],
        help="default: %(default)s",
    )
    add("--replay-seconds", type=float, default=math.inf, help="start no compile after this long")


SUITE = Suite("A replay of real commits", run, tools.prepare, add_options)
