"""Tunes the example's GEMM with Kernel Tuner, as its documentation shows.

It reads a job as JSON from the file that it is given, and prints its findings as one line of JSON.
Kernel Tuner and NumPy exist only on the measuring machine, so they are imported by name.
"""

import importlib
import json
import sys
import time
from pathlib import Path
from typing import Any

# Winners are timed again in turns, so that a drift of clocks or heat falls on all of them.
RETIMING_ROUNDS = 3
RETIMING_RUNS = 50
# Kernel Tuner takes a block's size from a parameter, and not from a formula.
BLOCK = {"block_size_x": [64, 128, 256, 512]}
BLOCK_RULE = "block_size_x * THREAD_M * THREAD_N == TILE_M * TILE_N"

Space = dict[str, list[int]]
Configuration = dict[str, int]


class Gemm:
    """The kernel with its arguments and their right answer."""

    def __init__(self, source: Path, side: int, backend: str) -> None:
        self.tuner = importlib.import_module("kernel_tuner")
        numpy = importlib.import_module("numpy")
        a, b, c = numpy.random.default_rng(1).uniform(-1, 1, (3, side, side)).astype("float32")
        length, alpha, beta = numpy.int32(side), numpy.float32(1.5), numpy.float32(0.5)
        self.arguments = [length, length, length, alpha, a, b, beta, c]
        self.answer = [None] * 7 + [alpha * (a @ b) + beta * c]
        self.source, self.side, self.backend = source, side, backend

    def tune(self, space: Space, constraints: list[str], **options: object) -> list[dict[str, Any]]:
        """The result of each configuration that was tried. One that failed has no `time`."""
        results, _ = self.tuner.tune_kernel(
            "gemm",
            self.source.read_text(),
            (self.side, self.side),
            self.arguments,
            space | BLOCK,
            restrictions=[*constraints, BLOCK_RULE],
            grid_div_x=["TILE_N"],
            grid_div_y=["TILE_M"],
            answer=self.answer,
            atol=1e-3,
            lang=self.backend,
            compiler_options=["-DPRECISION=32", f"-I{self.source.parent}"],
            quiet=True,
            **options,
        )
        return list(results)

    def search(self, space: Space, constraints: list[str], cache: str) -> dict[str, object]:
        """Tries the whole space, and keeps each result in the new file `cache`."""
        began = time.perf_counter()
        results = self.tune(space, constraints, cache=cache)
        seconds = time.perf_counter() - began
        timed = [result for result in results if "__error__" not in result]
        best = min(timed, key=lambda result: result["time"])
        phases = ["compile_time", "verification_time", "benchmark_time"]
        return {
            "seconds": seconds,
            "phases": {phase: sum(each[phase] for each in results) / 1e3 for phase in phases},
            "tried": [{name: int(each[name]) for name in space} for each in results],
            "winner": {name: int(best[name]) for name in space},
        }

    def time_again(self, winners: dict[str, Configuration]) -> dict[str, list[float]]:
        """The milliseconds of each in every round."""
        times: dict[str, list[float]] = {tool: [] for tool in winners}
        for _ in range(RETIMING_ROUNDS):
            for tool, winner in winners.items():
                space = {name: [value] for name, value in winner.items()}
                times[tool].append(float(self.tune(space, [], iterations=RETIMING_RUNS)[0]["time"]))
        return times


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    gemm = Gemm(Path(job["source"]), job["side"], job["backend"])
    if "winners" in job:
        print(json.dumps(gemm.time_again(job["winners"])))
    else:
        print(json.dumps(gemm.search(job["space"], job["constraints"], job["cache"])))


if __name__ == "__main__":
    main()
