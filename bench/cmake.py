"""Builds CUDA files with CMake and Ninja, as an existing project does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench import device_code
from bench.process import Finished, run


def write_project(source: Path, files: Iterable[str]) -> None:
    """Makes `source` a project that compiles `files` to objects."""
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\n"
        "project(kernels CUDA)\n"
        f"add_library(kernels OBJECT {' '.join(files)})\n"
    )


@dataclass(frozen=True)
class Build:
    """One tool's build folder."""

    source: Path
    folder: Path
    variables: Mapping[str, str]
    launcher: Path | None = None
    flags: Sequence[str] = field(default_factory=list)

    def configure(self, nvcc: Path, architectures: str) -> None:
        # A toolkit from pip keeps its libraries where nvcc does not look.
        libraries = {"LIBRARY_PATH": str(nvcc.resolve().parent.parent / "lib")}
        settings = {
            "BUILD_TYPE": "Release",
            "CUDA_COMPILER": nvcc,
            "CUDA_ARCHITECTURES": architectures,
            "CUDA_COMPILER_LAUNCHER": self.launcher or "",
            "CUDA_FLAGS": " ".join(["--expt-relaxed-constexpr", device_code.READABLE, *self.flags]),
            # The launcher must first see the project's own files, with its cache empty.
            "CUDA_COMPILER_WORKS": "TRUE",
        }
        definitions = [f"-DCMAKE_{name}={value}" for name, value in settings.items()]
        command: list[str | Path] = ["cmake", "-GNinja", "-S", self.source, "-B", self.folder]
        run([*command, *definitions], variables={**self.variables, **libraries})

    def run(self, *options: str) -> Finished:
        return run(["ninja", *options], self.folder, self.variables)

    def objects(self) -> dict[Path, int]:
        """The objects that exist, with the time at which each was written."""
        found = (self.folder / "CMakeFiles" / "kernels.dir").rglob("*.cu.o")
        return {path: path.stat().st_mtime_ns for path in found}

    def remove_objects(self) -> None:
        for path in self.objects():
            path.unlink()

    def device_code(self) -> dict[str, str]:
        """A hash of each object's device code, by the object's name."""
        return {path.name: device_code.digest(path) for path in self.objects()}
