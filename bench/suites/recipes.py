"""The launcher under PyTorch and pip, which build in a new folder each time.

The interpreter that runs the benchmark must have PyTorch, and CMake and Ninja must be on PATH.
"""

import dataclasses
import functools
import sys
from collections.abc import Callable, Mapping

from bench import tools
from bench.process import run as run_program
from bench.process import side_by_side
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
    compiler = context.work / "g++"
    compiler.symlink_to(context.gpumake)
    variables = context.variables() | wheels.cuda_variables(context)
    variables |= {"CXX": str(compiler), "PYTORCH_NVCC": f"{context.gpumake} {context.nvcc}"}
    variables["TORCH_NO_COMPILER_WRAPPER"] = "1"

    def build(turn: str) -> float:
        folder = context.work / turn
        folder.mkdir()
        return float(run_program([sys.executable, INLINE, folder], folder, variables).stdout)

    record(context, "load_inline", variables, build)


def install(context: Context, package: wheels.Package, tool: str, **settings: str) -> None:
    installer = wheels.Installer(dataclasses.replace(context, settings=settings), package, tool)
    row = f"pip install with {tool}"
    record(context, row, installer.variables, installer.install)


def run(context: Context) -> None:
    gpumake, (softmax, swiglu) = str(context.gpumake), wheels.PACKAGES
    for_cmake = {f"CMAKE_{language}_COMPILER_LAUNCHER": gpumake for language in ("CXX", "CUDA")}
    for_setuptools = {
        "CC": f"{gpumake} gcc",
        "CXX": f"{gpumake} g++",
        "PYTORCH_NVCC": f"{gpumake} {context.nvcc}",
    }
    recipes = [
        functools.partial(load_inline, context),
        functools.partial(install, context, softmax, wheels.SCIKIT_BUILD, **for_cmake),
        functools.partial(install, context, swiglu, wheels.SETUPTOOLS, **for_setuptools),
    ]
    side_by_side(lambda recipe: recipe(), recipes)


SUITE = Suite("The launcher under PyTorch and pip", run, wheels.prepare)
