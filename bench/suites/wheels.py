"""`pip install .` of the Python examples, beside scikit-build-core and setuptools.

The interpreter that runs the benchmark must have PyTorch, and CMake and Ninja must be on PATH.
"""

import functools
import shutil
import site
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.process import run as run_program
from bench.process import side_by_side
from bench.suite import Context, Suite

REPOSITORY = Path(__file__).resolve().parents[2]
PEER_FILES = REPOSITORY / "bench" / "peers" / "wheels"
WHEELS = ["nanobind==3.1.0", "scikit-build-core==1.2.1", "pyproject-metadata==0.12.1", "setuptools"]
GPUMAKE, SCIKIT_BUILD, SETUPTOOLS = "gpumake", "scikit-build-core", "setuptools"
FIRST, SECOND, ELSEWHERE = "first install", "second install", "second, from a new checkout"
UNISOLATED = "second, with --no-build-isolation"
TARGETS = {FIRST: 1.0, SECOND: 10.0, ELSEWHERE: 10.0, UNISOLATED: 10.0}


@dataclass(frozen=True)
class Package:
    example: str
    module: str
    peers: list[str]
    # An extension of PyTorch is built against the one that is installed, as its manual says.
    is_isolated: bool


# setuptools compiles CUDA only through PyTorch.
PACKAGES = [
    Package("python", "softmax", [SCIKIT_BUILD], is_isolated=True),
    Package("torch", "swiglu", [SCIKIT_BUILD, SETUPTOOLS], is_isolated=False),
]


def cuda_variables(context: Context) -> dict[str, str]:
    """How CMake and PyTorch are told the toolkit and the architectures."""
    return {
        "CUDACXX": str(context.nvcc),
        "CUDA_HOME": str(context.nvcc.resolve().parent.parent),
        "TORCH_CUDA_ARCH_LIST": "8.0;9.0",
    }


class Installer:
    """One back end's copies of a package, and an environment of its own that sees this one."""

    def __init__(self, context: Context, package: Package, tool: str) -> None:
        self.package, self.tool = package, tool
        self.folder = context.work / f"{package.example}-{tool}"
        self.python = self.folder / "environment" / "bin" / "python"
        self.variables = context.variables(f"{self.folder.name}/cache") | {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": f"{context.prepared} {context.work / 'wheels'}",
            **cuda_variables(context),
        }
        run_program([sys.executable, "-m", "venv", "--without-pip", self.folder / "environment"])
        (own,) = self.folder.glob("environment/lib/*/site-packages")
        (own / "outer.pth").write_text("\n".join(site.getsitepackages()))
        self.pip(tool, "nanobind")

    def pip(self, *arguments: str | Path) -> float:
        command: list[str | Path] = [self.python, "-m", "pip", "install", *arguments]
        return run_program(command, self.folder, self.variables).seconds

    def install(self, scenario: str) -> float:
        source = self.folder / ("elsewhere" if scenario == ELSEWHERE else "checkout")
        if not source.exists():
            outputs = shutil.ignore_patterns("gpumake-out")
            shutil.copytree(REPOSITORY / "examples" / self.package.example, source, ignore=outputs)
            if self.tool != GPUMAKE:
                files = PEER_FILES / f"{self.package.example}-{self.tool}"
                shutil.copytree(files, source, dirs_exist_ok=True)
        isolation = (
            [] if self.package.is_isolated and scenario != UNISOLATED else ["--no-build-isolation"]
        )
        return self.pip("--no-deps", *isolation, source)


def measure(context: Context, package: Package) -> None:
    installers = [Installer(context, package, tool) for tool in (GPUMAKE, *package.peers)]
    for scenario, target in TARGETS.items():
        if scenario == UNISOLATED and not package.is_isolated:
            continue
        install = functools.partial(Installer.install, scenario=scenario)
        # An operator has two sources, so all back ends together leave cores idle.
        together = not package.is_isolated
        ours, *theirs = side_by_side(install, installers) if together else map(install, installers)
        row = f"{package.module}, {scenario}"
        context.results.record(row, GPUMAKE, [ours])
        for peer, seconds in zip(package.peers, theirs, strict=True):
            context.results.record(row, peer, [seconds])
            context.results.at_least(f"{row}: times faster than {peer}", seconds / ours, target)
    for installer in installers:
        command: list[str | Path] = [installer.python, "-c", f"import {package.module}"]
        run_program(command, context.work, installer.variables)


def run(context: Context) -> None:
    pack = REPOSITORY / "scripts" / "pack_wheel.py"
    run_program([sys.executable, pack, context.gpumake, context.work / "wheels"])
    for package in PACKAGES:
        measure(context, package)


def prepare(folder: Path) -> None:
    run_program([sys.executable, "-m", "pip", "download", "--dest", folder, *WHEELS])


SUITE = Suite("pip install beside other back ends", run, prepare)
