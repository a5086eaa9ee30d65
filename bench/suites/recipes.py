"""The launcher under PyTorch and pip, which build in a new folder each time.

The interpreter that runs the benchmark must have PyTorch, and CMake and Ninja must be on PATH.
"""

import shutil
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace

from bench import tools
from bench.process import run as run_program
from bench.suite import Context, Suite
from bench.suites import wheels

INLINE = wheels.REPOSITORY / "bench" / "sources" / "inline.py"


def record(
    context: Context, row: str, variables: Mapping[str, str], build: Callable[[str], float]
) -> None:
    for turn in ("first", "second"):
        seconds = build(turn)
        counters = tools.gpumake_counters(context.gpumake, variables)
        context.results.record(row, f"{turn} build", [seconds], **counters)
        context.results.record(row, f"{turn}, hits", [counters["calls"].get("hit", 0)], "calls")
        context.results.record(row, f"{turn}, misses", [counters["calls"].get("built", 0)], "calls")


def load_inline(context: Context) -> None:
    variables = context.variables() | wheels.cuda_variables(context)

    def build(turn: str) -> float:
        folder = context.work / turn
        folder.mkdir()
        return float(run_program([sys.executable, INLINE, folder], folder, variables).stdout)

    record(context, "load_inline", variables, build)


def install(context: Context, package: wheels.Package, tool: str) -> None:
    installer = wheels.Installer(context, package, tool)

    def build(turn: str) -> float:
        # setuptools would find its objects there, and call no compiler.
        shutil.rmtree(installer.folder / "checkout", ignore_errors=True)
        return installer.install(turn)

    record(context, f"pip install with {tool}", installer.variables, build)


def run(context: Context) -> None:
    gpumake, link = str(context.gpumake), context.work / "g++"
    link.symlink_to(gpumake)
    for_cmake = {f"CMAKE_{language}_COMPILER_LAUNCHER": gpumake for language in ("CXX", "CUDA")}
    for_torch = {
        "CXX": str(link),
        "PYTORCH_NVCC": f"{gpumake} {context.nvcc}",
        "TORCH_NO_COMPILER_WRAPPER": "1",
    }
    softmax, swiglu = wheels.PACKAGES
    load_inline(replace(context, settings=for_torch))
    install(replace(context, settings=for_torch), swiglu, wheels.SETUPTOOLS)
    install(replace(context, settings=for_cmake), softmax, wheels.SCIKIT_BUILD)


SUITE = Suite("The launcher under PyTorch and pip", run, wheels.prepare)
