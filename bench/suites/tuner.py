"""`gpumake tune` beside Kernel Tuner, on the example's GEMM and the same configurations.

It needs a CUDA GPU, and a Python with NumPy, SciPy, pandas, scikit-learn and cuda-python. Both
tuners start with empty caches, check every answer, and try the whole space.
"""

import argparse
import json
import shutil
import sys
import zipfile
from pathlib import Path
from typing import Any

from bench import fetch, process
from bench.suite import Context, Size, Suite

REPOSITORY = Path(__file__).resolve().parents[2]
KERNEL = REPOSITORY / "examples" / "gemm" / "kernels" / "gemm.cu"
PEER = REPOSITORY / "bench" / "peers" / "kernel_tuner_gemm.py"

# Kernel Tuner, and what it needs beyond a scientific Python.
WHEELS = [
    "kernel-tuner==1.5.0",
    "attrs",
    "jsonschema",
    "jsonschema-specifications",
    "packaging",
    "python-constraint2",
    "referencing",
    "rpds-py",
    "typing-extensions",
    "xmltodict",
]

SIDES = {Size.TINY: 256, Size.SMALL: 1024, Size.FULL: 2048}
SPACE = {
    "TILE_M": [64, 128],
    "TILE_N": [64, 128],
    "TILE_K": [8, 16],
    "THREAD_M": [4, 8],
    "THREAD_N": [4, 8],
    "VECTOR": [1, 2, 4],
    "LANES": [8, 16],
    "RESIDENT_BLOCKS": [1, 2],
}
# How many of the parameters vary; the others keep their first value.
VARIED = {Size.TINY: 2, Size.SMALL: 5, Size.FULL: len(SPACE)}
# These mean the same in Python and in a manifest.
CONSTRAINTS = [
    "TILE_N % (THREAD_N * LANES) == 0",
    "TILE_M * TILE_N <= 512 * THREAD_M * THREAD_N",
    "TILE_K * THREAD_M * THREAD_N % (TILE_M * VECTOR) == 0",
    "TILE_K * THREAD_M * THREAD_N % (TILE_N * VECTOR) == 0",
]

MANIFEST = """\
[project]
name = "comparison"

[[tune]]
name = "gemm"
source = "gemm.cu"
language = "{language}"
precision = "single"
size = {{ side = {side} }}
constraints = {constraints}
block = ["TILE_M / THREAD_M * (TILE_N / THREAD_N)"]
grid = ["side / TILE_N", "side / TILE_M"]
reference = {{ source = "plain.cu", kernel = "plain_gemm", block = [256], grid = [{blocks}] }}
arguments = [
    {{ name = "m", type = "int32", value = "side" }},
    {{ name = "n", type = "int32", value = "side" }},
    {{ name = "k", type = "int32", value = "side" }},
    {{ name = "alpha", type = "single", value = 1.5 }},
    {{ name = "a", type = "single", length = "side * side" }},
    {{ name = "b", type = "single", length = "side * side" }},
    {{ name = "beta", type = "single", value = 0.5 }},
    {{ name = "c", type = "single", length = "side * side", output = true }},
]

[tune.parameters]
{parameters}
"""


def add_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--tuner-language",
        choices=["cuda", "opencl"],
        default="cuda",
        help="what the suite `tuner` tunes; opencl needs pyopencl",
    )


def prepare(folder: Path) -> None:
    """Gets wheels for this Python, or for the one that `PIP_PYTHON_VERSION` names."""
    download = [sys.executable, "-m", "pip", "download", "--no-deps", "--only-binary=:all:"]
    process.run([*download, "--dest", folder, *WHEELS])


def space(context: Context) -> dict[str, list[int]]:
    pairs = enumerate(SPACE.items())
    return {
        name: each if index < VARIED[context.size] else each[:1] for index, (name, each) in pairs
    }


def run_gpumake(context: Context) -> tuple[float, dict[str, Any]]:
    """The wall time of the whole command, and what it reports."""
    project, side = context.work / "project", SIDES[context.size]
    shutil.copytree(KERNEL.parent, project)
    manifest = MANIFEST.format(
        language=context.options.tuner_language,
        side=side,
        blocks=side * side // 256,
        constraints=json.dumps(CONSTRAINTS),
        parameters="\n".join(f"{name} = {values}" for name, values in space(context).items()),
    )
    (project / "gpumake.toml").write_text(manifest)
    command: process.Arguments = [context.gpumake, "tune", "--strategy", "exhaustive", "--json"]
    finished = process.run(command, project, context.variables())
    return finished.seconds, json.loads(finished.stdout)["entries"][0]


def run_peer(context: Context, rival: dict[str, int]) -> Any:
    """Kernel Tuner's findings. Its time leaves out starting Python and making the data."""
    packages, job = context.work / "packages", context.work / "job.json"
    for path in fetch.prepared(context.prepared).glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(packages)
    language = {"cuda": "NVCUDA", "opencl": "OpenCL"}[context.options.tuner_language]
    problem = {"source": str(KERNEL), "side": SIDES[context.size], "language": language}
    search = {"space": space(context), "constraints": CONSTRAINTS, "rival": rival}
    job.write_text(json.dumps(problem | search))
    own = {"PYTHONPATH": str(packages), "CUDA_CACHE_PATH": str(context.work / "driver-cache")}
    finished = process.run([sys.executable, PEER, job], context.work, context.variables() | own)
    return json.loads(finished.stdout.splitlines()[-1])


def run(context: Context) -> None:
    results = context.results
    seconds, entry = run_gpumake(context)
    count, winner = len(entry["trials"]), entry["finalists"][0]["parameters"]
    title = f"GEMM of side {SIDES[context.size]}, {count} configurations"
    times = [[trial["parameters"], trial["microseconds"]] for trial in entry["trials"]]
    results.record(title, "gpumake", [seconds], winner=winner, times=times)
    peer = run_peer(context, winner)
    results.record(title, "Kernel Tuner", [peer["seconds"]], winner=peer["winner"])
    again = "the winner, timed again by Kernel Tuner"
    ours = results.record(again, "gpumake", [peer["rival_milliseconds"]], "ms")
    theirs = results.record(again, "Kernel Tuner", [peer["winner_milliseconds"]], "ms")
    results.at_least("Kernel Tuner's wall time over gpumake's", peer["seconds"] / seconds, 5)
    results.at_most("the winner's time over that of Kernel Tuner's", ours / theirs, 1.03)
    results.note(f"The device is {entry['device']}.")
    if peer["configurations"] != count:
        results.fail(f"Kernel Tuner tried {peer['configurations']} configurations, not {count}")


SUITE = Suite("Tuning, beside Kernel Tuner", run, prepare, add_options)
