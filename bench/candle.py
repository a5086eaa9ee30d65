"""The real-world workload: files of the crate candle-kernels, and edits to them."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import cmake, fetch
from bench.process import BenchError
from bench.suite import Context, Size

VERSION = "0.11.1"


@dataclass(frozen=True)
class Edit:
    """A change to one file, with a new text for every revision."""

    file: str
    old: str  # Empty for the top of the file.
    new: str  # `{revision}` is 1, 2, ...; `{lines}` is that many lines of comment.

    def apply(self, text: str, revision: int) -> str:
        if self.old not in text:
            raise BenchError(f"{self.file} has no {self.old!r} to edit")
        new = self.new.format(revision=revision, lines="// An edit.\n" * revision)
        return text.replace(self.old, new, 1)


@dataclass(frozen=True)
class Workload:
    files: list[str]
    architectures: str
    host_edit: Edit
    kernel_edit: Edit
    header_edit: Edit = Edit("mmq_gguf/mmq_common.cuh", "", "{lines}")


Q4_0 = "mmq_gguf/mmq_instance_q4_0.cu"
QUANTIZE = "mmq_gguf/mmq_quantize.cu"
MOE = "moe/moe_gguf.cu"
HOST_EDIT = Edit(Q4_0, "nbs > smpbo", "nbs + {revision} > smpbo")
KERNEL_EDIT = Edit(MOE, "float acc = 0.0f", "float acc = {revision}.0f")

WORKLOADS = {
    Size.FULL: Workload(
        [
            *(f"mmq_gguf/mmq_instance_{name}.cu" for name in ("q4_0", "q8_0", "q4_k", "q6_k")),
            QUANTIZE,
            "mmvq_gguf.cu",
            "moe/moe_wmma.cu",
            MOE,
        ],
        "80-real;90",
        HOST_EDIT,
        KERNEL_EDIT,
    ),
    Size.SMALL: Workload([Q4_0, MOE], "90", HOST_EDIT, KERNEL_EDIT),
    Size.TINY: Workload(
        [QUANTIZE],
        "90",
        Edit(QUANTIZE, "ne2*ne3);", "ne2*ne3 + {revision});"),
        Edit(QUANTIZE, "127.0f / amax", "{revision}.0f / amax"),
    ),
}


def prepare(folder: Path) -> None:
    fetch.crate("candle-kernels", VERSION, folder / "candle-kernels")


def check_out(context: Context, name: str) -> Path:
    """A new copy of the workload, as a CMake project."""
    source = context.work / name
    shutil.copytree(fetch.prepared(context.prepared / "candle-kernels" / "src"), source)
    cmake.write_project(source, WORKLOADS[context.size].files)
    return source
