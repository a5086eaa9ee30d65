"""The command line: `prepare` gets sources and peers, and `run` measures."""

import argparse
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from bench import suite
from bench.process import BenchError, progress, run
from bench.results import Results, describe_machine
from bench.suite import Context, Size, Suite

REPOSITORY = Path(__file__).resolve().parent.parent
OUTPUT = REPOSITORY / "target" / "bench"


def parse(suites: dict[str, Suite]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python3 -m bench",
        description="Measures gpumake beside its peers, all in one run.",
        epilog="suites:\n"
        + "\n".join(f"  {name:10} {each.title}" for name, each in suites.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("step", nargs="?", choices=["prepare", "run"], help="one step alone (default: both)")
    add(
        "--suites",
        type=suite.some_of(suites),
        default=[name for name, each in suites.items() if each.default],
        help="separated by commas (default: %(default)s)",
    )
    add("--size", type=Size, choices=list(Size), default=Size.FULL, help="small suits 2 cores")
    add("--prepared", type=Path, default=OUTPUT / "prepared", help="where sources and peers are")
    add("--out", type=Path, default=OUTPUT, help="where results.json and results.md go")
    add("--gpumake", type=Path, help="the binary (default: a release build, made with Cargo)")
    add("--nvcc", default="nvcc", help="the compiler (default: the one on PATH)")
    add("--repeats", type=int, default=9, help="the most runs of a short scenario (default: 9)")
    add("--repeat-seconds", type=float, default=10, help="the time that they may take together")
    add("--verify", action="store_true", help="set GPUMAKE_VERIFY, to check reuse and not speed")
    add("--keep", action="store_true", help="leave the builds and caches, to look at them")
    for each in suites.values():
        each.add_options(parser)
    return parser.parse_args()


def find_program(name: str | Path) -> Path:
    found = shutil.which(name)
    if found is None:
        raise BenchError(f"cannot find the program {name}")
    return Path(found).absolute()


def build_gpumake() -> Path:
    progress("building gpumake")
    run(["cargo", "build", "--release", "--target-dir", "target"], REPOSITORY)
    return REPOSITORY / "target" / "release" / "gpumake"


def measure(chosen: dict[str, Suite], options: argparse.Namespace) -> bool:
    """Runs the suites, and says whether all of them finished with right results."""
    nvcc = find_program(options.nvcc)
    gpumake = find_program(options.gpumake or build_gpumake())
    results = Results(options.out, describe_machine(gpumake, nvcc) | {"size": options.size})
    work = Path(tempfile.mkdtemp(prefix="gpumake-bench-"))
    try:
        for name, each in chosen.items():
            section = results.section(name, each.title)
            (work / name).mkdir()
            prepared = options.prepared.absolute() / name
            try:
                each.run(Context(prepared, work / name, gpumake, nvcc, options, section))
            except BenchError as error:
                section.fail(str(error))
    finally:
        if options.keep:
            progress(f"the builds are in {work}")
        else:
            shutil.rmtree(work, ignore_errors=True)
    print(results.markdown())
    return not results.failed()


def main() -> int:
    # Leaving by an exception stops the servers that a suite started.
    signal.signal(signal.SIGTERM, lambda number, _frame: sys.exit(128 + number))
    suites = suite.discover()
    options = parse(suites)
    chosen = {name: suites[name] for name in options.suites}
    try:
        if options.step != "run":
            for name, each in chosen.items():
                suite.prepare(each, options.prepared.absolute() / name)
        return 0 if options.step == "prepare" or measure(chosen, options) else 1
    except BenchError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
