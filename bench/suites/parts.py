"""Counts the real kernels whose machine code is plain nvcc's when incremental mode compiles them.

Every kernel of a file is compiled in parts, as after an edit to something that all of them use.
"""

import argparse
import random
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from bench import device_code, one_file, workloads
from bench.process import BenchError, cores, progress
from bench.process import run as run_program
from bench.suite import Context, Suite
from bench.workloads import CANDLE, GGML, Workload

PARTS = 8
# A file's first build is always a whole one, so this stands in its place for that.
STAND_IN = "__global__ void first() {}\n__global__ void second() {}\n"


@dataclass(frozen=True)
class Survey:
    kernels: int = 0
    with_other_bytes: int = 0
    with_other_instructions: int = 0
    # Why the file was compiled whole, if it was.
    obstacle: str = ""


def machine_code(cubin: Path) -> dict[str, bytes]:
    sections = ((name.decode(), code) for name, code in device_code.sections(cubin.read_bytes()))
    return {
        name.removeprefix(".text."): code for name, code in sections if name.startswith(".text.")
    }


def instructions(cubin: Path, kernel: str) -> list[str]:
    """A kernel's code without its offsets into the table of addresses, which the module decides."""
    listing = run_program(["cuobjdump", "-sass", "-fun", kernel, cubin]).stdout
    lines = re.findall(r"/\*[0-9a-f]{4,}\*/(.*;)", listing)
    if not lines:
        raise BenchError(f"cuobjdump shows no code of {kernel}")
    return [re.sub(r"c\[0x4\]\[\w+\]", "address", line) for line in lines]


def survey(context: Context, workload: Workload, file: Path) -> Survey:
    work = context.work / f"{workload.folder.parts[0]}-{file.stem}"
    workload.check_out(context.prepared, work)
    variables = context.variables(f"{work.name}/cache") | {
        "GPUMAKE_INCREMENTAL": "1",
        "GPUMAKE_CUTOFF": "always",
        "GPUMAKE_JOBS": str(PARTS),
    }
    flags = workload.arguments(context.prepared)
    nvcc: list[str | Path] = [context.nvcc, *flags, "-cubin", file, "-o", "file.cubin"]
    text = (work / file).read_bytes()
    (work / file).write_text(STAND_IN, "utf-8")
    run_program([context.gpumake, *nvcc], work, variables)
    (work / file).write_bytes(text)
    run_program([context.gpumake, *nvcc], work, variables)
    job, own = one_file.last_job(work / "cache"), machine_code(work / "file.cubin")
    remarks = [remark["reason"] for remark in job.get("remarks", [])]
    if obstacles := [remark for remark in remarks if "kernel by kernel" in remark]:
        result = Survey(obstacle=obstacles[0])
    elif sum(" part " in stage["variant"] for stage in job["stages"]) < 2:
        result = Survey(obstacle="it is compiled in one part")
    else:
        cubins = (work / "file.cubin").rename(work / "own.cubin"), work / "file.cubin"
        run_program(nvcc, work, variables)
        plain = machine_code(cubins[1])
        if len(own) != len(plain):
            raise BenchError(f"{file} has other kernels than with nvcc")
        # They pair by position, since a name can hold nvcc's process id.
        others = [(a, b) for a, b in zip(own, plain, strict=True) if own[a] != plain[b]]
        different = [
            a for a, b in others if instructions(cubins[0], a) != instructions(cubins[1], b)
        ]
        progress(f"{work.name}: these differ: {different}")
        result = Survey(len(plain), len(others), len(different))
    progress(f"{work.name}: {result}")
    shutil.rmtree(work)
    return result


def run(context: Context) -> None:
    files = [
        (workload, file.relative_to(context.prepared / workload.folder))
        for workload, pattern in ((CANDLE, "**/*.cu"), (GGML, "src/ggml-cuda/**/*.cu"))
        for file in sorted((context.prepared / workload.folder).glob(pattern))
    ]
    random.Random(0).shuffle(files)
    # Most files are instances of a few templates, so those come last.
    files.sort(key=lambda each: "instance" in each[1].name)
    surveys = list[Survey]()

    def add(each: tuple[Workload, Path]) -> None:
        try:
            if sum(it.kernels for it in surveys) < context.options.kernels:
                surveys.append(survey(context, *each))
        except BenchError as error:
            context.results.fail(str(error))

    with ThreadPoolExecutor(max(cores() // 2, 1)) as pool:
        list(pool.map(add, files))
    split = [it for it in surveys if not it.obstacle]
    for column, counts in [
        ("compiled in parts", [it.kernels for it in split]),
        ("have other bytes", [it.with_other_bytes for it in split]),
        ("have other instructions", [it.with_other_instructions for it in split]),
    ]:
        context.results.record("files", column, [sum(map(bool, counts))], "")
        context.results.record("kernels", column, [sum(counts)], "")
    for obstacle, count in Counter(it.obstacle for it in surveys if it.obstacle).most_common():
        context.results.note(f"{count} more: {obstacle}")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `parts`").add_argument
    add("--kernels", type=int, default=5000, help="start no file after this many (default: 5000)")


SUITE = Suite("Kernels compiled in parts", run, workloads.prepare, add_options)
