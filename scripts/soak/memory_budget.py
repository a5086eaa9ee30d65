#!/usr/bin/env python3
"""Starts many compiles at once, with plain nvcc and then under a budget, and measures memory.

The figure is the largest sum of the proportional set sizes of all their processes, launchers
included, sampled about 20 times a second.
"""

import argparse
import contextlib
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MEBIBYTE = 1 << 20
SOURCE = """__global__ void step(float* x) {{ *x = *x * *x + {number}.0f; }}
int host_{number}() {{ return {number}; }}
"""


def tree_memory(pid: int) -> int:
    """The bytes that the descendants of a process use, shared pages counted once."""
    total = 0
    # A process can end at any point of the walk.
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            with contextlib.suppress(OSError):
                for child in (task / "children").read_text().split():
                    total += own_memory(int(child)) + tree_memory(int(child))
    return total


def own_memory(pid: int) -> int:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines():
            if line.startswith("Pss:"):
                return int(line.split()[1]) * 1024
    return 0


def build(label: str, start: list[Path], root: Path, count: int, first: int) -> int:
    """Compiles `count` new sources at once, and gives the peak in MiB. All must succeed."""
    calls, peak, began = [], 0, time.monotonic()
    for number in range(count):
        (root / f"{number}.cu").write_text(SOURCE.format(number=first + number))
        calls.append(subprocess.Popen([*start, "-c", f"{number}.cu"], cwd=root))
    while None in [call.poll() for call in calls]:
        peak = max(peak, tree_memory(os.getpid()) // MEBIBYTE)
        time.sleep(0.05)
    succeeded = sum(call.returncode == 0 for call in calls)
    seconds = time.monotonic() - began
    print(f"{label}: {succeeded} of {count} succeeded, peak {peak} MiB, {seconds:.0f} s")
    if succeeded < count:
        sys.exit(1)
    return peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpumake", type=Path)
    parser.add_argument("nvcc", type=Path)
    parser.add_argument("--launchers", type=int, default=64)
    parser.add_argument("--budget", type=int, default=3584, help="in MiB")
    options = parser.parse_args()
    count, launcher = options.launchers, [options.gpumake.absolute(), options.nvcc.absolute()]

    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.environ["GPUMAKE_CACHE_DIR"] = f"{root}/cache"
        # Memory alone must hold them back.
        os.environ["GPUMAKE_JOBS"] = str(count)
        os.environ["GPUMAKE_MEMORY"] = f"{options.budget}MiB"
        plain = build("plain nvcc", launcher[1:], root, count, 0)
        guessed = build("gpumake, by guesses", launcher, root, count, 0)
        recorded = build("gpumake, by recorded peaks", launcher, root, count, count)
    return int(not max(guessed, recorded) <= options.budget < plain)


if __name__ == "__main__":
    sys.exit(main())
