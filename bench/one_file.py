"""Compiles one file with one tool, as a build system would call it."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench import device_code
from bench.process import run
from bench.tools import OWN, Tool


@dataclass(frozen=True)
class Compile:
    seconds: float
    cpu_seconds: float  # With that of the tool's server.
    device_code: str
    # The rest is known only of gpumake.
    stages: dict[str, int]  # How many of each ran.
    optimiser_seconds: float
    remarks: list[str]

    def details(self) -> dict[str, object]:
        return {"cpu_seconds": self.cpu_seconds, "stages": self.stages, "remarks": self.remarks}


def compile_file(tool: Tool, nvcc: Path, file: str, flags: Sequence[str]) -> Compile:
    """Compiles a file of the tool's source folder to an object and a depfile."""
    build = tool.build
    build.folder.mkdir(exist_ok=True)
    output = build.folder / "file.o"
    launcher = [build.launcher] if build.launcher else []
    outputs: list[str | Path] = ["-o", output, "-MD", "-MF", depfile(tool)]
    before = tool.server_cpu_seconds()
    finished = run(
        [*launcher, nvcc, *flags, *build.flags, device_code.READABLE, "-c", file, *outputs],
        build.source,
        build.variables,
    )
    cpu_seconds = finished.cpu_seconds + tool.server_cpu_seconds() - before
    job = last_job(Path(build.variables["GPUMAKE_CACHE_DIR"])) if tool.name in OWN else {}
    ran = [stage for stage in job.get("stages", []) if stage["outcome"] == "ran"]
    optimiser = (stage["cpu"] for stage in ran if stage["stage"] == "cicc")
    return Compile(
        finished.seconds,
        cpu_seconds,
        device_code.digest(output),
        dict(Counter(stage["stage"] for stage in ran)),
        sum(cpu["secs"] + cpu["nanos"] / 1e9 for cpu in optimiser),
        sorted({remark["reason"] for remark in job.get("remarks", [])}),
    )


def depfile(tool: Tool) -> Path:
    return tool.build.folder / "file.d"


def last_job(cache: Path) -> dict[str, Any]:
    journal = max(cache.glob("*/journal/*.jsonl"))
    return dict(json.loads(journal.read_text(encoding="utf-8").splitlines()[-1]))
