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

RETIMING_RUNS = 50
THREADS = "block_size_x * THREAD_M * THREAD_N == TILE_M * TILE_N"

Space = dict[str, list[int]]


class Gemm:
    """The kernel with its arguments and their right answer."""

    def __init__(self, source: Path, side: int, language: str) -> None:
        self.tuner = importlib.import_module("kernel_tuner")
        numpy = importlib.import_module("numpy")
        a, b, c = numpy.random.default_rng(1).uniform(-1, 1, (3, side, side)).astype("float32")
        length, alpha, beta = numpy.int32(side), numpy.float32(1.5), numpy.float32(0.5)
        self.arguments = [length, length, length, alpha, a, b, beta, c]
        self.answer = [None] * 7 + [alpha * (a @ b) + beta * c]
        self.source, self.side, self.language = source, side, language

    def tune(self, space: Space, constraints: list[str], **options: object) -> list[dict[str, Any]]:
        """Each configuration's parameters, and its milliseconds or its error under `time`."""
        results, _ = self.tuner.tune_kernel(
            "gemm",
            self.source.read_text(),
            (self.side, self.side),
            self.arguments,
            space | {"block_size_x": [64, 128, 256, 512]},
            restrictions=[*constraints, THREADS],
            grid_div_x=["TILE_N"],
            grid_div_y=["TILE_M"],
            answer=self.answer,
            atol=1e-3,
            lang=self.language,
            compiler_options=["-DPRECISION=32", f"-I{self.source.parent}"],
            quiet=True,
            **options,
        )
        return [{name: result.get(name) for name in [*space, "time"]} for result in results]

    def time_again(self, parameters: dict[str, int]) -> float:
        space = {name: [value] for name, value in parameters.items()}
        return float(self.tune(space, [], iterations=RETIMING_RUNS)[0]["time"])


def main() -> None:
    job = json.loads(Path(sys.argv[1]).read_text())
    gemm = Gemm(Path(job["source"]), job["side"], job["language"])
    began = time.perf_counter()
    results = gemm.tune(job["space"], job["constraints"])
    seconds = time.perf_counter() - began
    timed = [result for result in results if isinstance(result["time"], float)]
    best = min(timed, key=lambda result: result["time"])
    winner = {name: int(best[name]) for name in job["space"]}
    findings = {
        "seconds": seconds,
        "configurations": len(results),
        "winner": winner,
        "winner_milliseconds": gemm.time_again(winner),
        "rival_milliseconds": gemm.time_again(job["rival"]),
    }
    print(json.dumps(findings))


if __name__ == "__main__":
    main()
