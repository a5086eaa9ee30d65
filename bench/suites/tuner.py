"""`gpumake tune` beside Kernel Tuner, on the example's GEMM and the same configurations.

It needs a CUDA GPU, and a Python with NumPy, SciPy, pandas, scikit-learn and cuda-python. Both
tuners start with empty caches, check every answer, and try the whole space. Kernel Tuner has its
defaults; its parallel mode takes a GPU for each worker, and so has no use here.

gpumake's times also go to `gemm-times.csv`, which the tests of the search replay, and Kernel
Tuner's to `kernel-tuner-cache.json`.
"""

import argparse
import csv
import json
import shutil
import statistics
import sys
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench import fetch, process
from bench.suite import Context, Size, Suite

REPOSITORY = Path(__file__).resolve().parents[2]
KERNEL = REPOSITORY / "examples" / "gemm" / "kernels" / "gemm.cu"
PEER = REPOSITORY / "bench" / "peers" / "kernel_tuner_gemm.py"

OURS, THEIRS = "gpumake", "Kernel Tuner"

# Kernel Tuner, and what an exhaustive search needs beyond a scientific Python.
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
        "--tuner-backend",
        choices=["CUDA", "CuPy", "OpenCL"],
        default="CUDA",
        help="Kernel Tuner's back end; with OpenCL, which needs pyopencl, both tune that language",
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
        language="opencl" if context.options.tuner_backend == "OpenCL" else "cuda",
        side=side,
        blocks=side * side // 256,
        constraints=json.dumps(CONSTRAINTS),
        parameters="\n".join(f"{name} = {values}" for name, values in space(context).items()),
    )
    (project / "gpumake.toml").write_text(manifest)
    command: process.Arguments = [context.gpumake, "tune", "--strategy", "exhaustive", "--json"]
    finished = process.run(command, project, context.variables())
    return finished.seconds, json.loads(finished.stdout)["entries"][0]


def write_times(trials: list[dict[str, Any]], path: Path) -> None:
    """A row for each configuration. One that failed has no time."""
    with path.open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow([*SPACE, "microseconds"])
        for trial in trials:
            times = trial["microseconds"]
            time = f"{statistics.median_low(times):.1f}" if times else ""
            table.writerow([*(trial["parameters"][name] for name in SPACE), time])


def unpack_peer(context: Context) -> None:
    for path in fetch.prepared(context.prepared).glob("*.whl"):
        with zipfile.ZipFile(path) as wheel:
            wheel.extractall(context.work / "packages")


def ask_peer(context: Context, **request: object) -> Any:
    """Kernel Tuner's findings, from a process of its own."""
    job, backend = context.work / "job.json", context.options.tuner_backend
    problem = {"source": str(KERNEL), "side": SIDES[context.size], "backend": backend}
    job.write_text(json.dumps(problem | request))
    folders = {
        "PYTHONPATH": "packages",
        "CUDA_CACHE_PATH": "driver-cache",
        "CUPY_CACHE_DIR": "cupy-cache",
        "XDG_CACHE_HOME": "opencl-cache",
    }
    own = {name: str(context.work / folder) for name, folder in folders.items()}
    finished = process.run([sys.executable, PEER, job], context.work, context.variables() | own)
    return json.loads(finished.stdout.splitlines()[-1])


def compare_winners(context: Context, winners: dict[str, dict[str, int]]) -> None:
    results, times = context.results, ask_peer(context, winners=winners)
    title = "the winner, timed again by Kernel Tuner"
    ours, theirs = (results.record(title, tool, times[tool], "ms") for tool in (OURS, THEIRS))
    results.at_most("the winner's time over that of Kernel Tuner's", ours / theirs, 1.03)


def run(context: Context) -> None:
    results = context.results
    seconds, entry = run_gpumake(context)
    tried = [trial["parameters"] for trial in entry["trials"]]
    winner = entry["finalists"][0]["parameters"]
    title = f"GEMM of side {SIDES[context.size]}, {len(tried)} configurations"
    statuses = Counter(trial["status"] for trial in entry["trials"])
    results.record(title, OURS, [seconds], winner=winner, statuses=dict(statuses))
    results.note(f"The device is {entry['device']}.")
    write_times(entry["trials"], context.options.out / "gemm-times.csv")

    unpack_peer(context)
    record = context.options.out.absolute() / "kernel-tuner-cache.json"
    record.unlink(missing_ok=True)
    peer = ask_peer(context, space=space(context), constraints=CONSTRAINTS, cache=str(record))
    results.record(title, THEIRS, [peer["seconds"]], winner=peer["winner"], phases=peer["phases"])
    results.note("Kernel Tuner's time leaves out starting Python and making the data.")
    results.at_least("Kernel Tuner's wall time over gpumake's", peer["seconds"] / seconds, 5)
    if len(peer["tried"]) != len(tried) or any(each not in tried for each in peer["tried"]):
        results.fail(f"Kernel Tuner's {len(peer['tried'])} configurations are not gpumake's")
    compare_winners(context, {OURS: winner, THEIRS: peer["winner"]})


SUITE = Suite("Tuning, beside Kernel Tuner", run, prepare, add_options)
