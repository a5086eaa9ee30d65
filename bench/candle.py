"""The real-world workload: files of the crate candle-kernels, and edits to them."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import cmake, fetch
from bench.edit import Edit
from bench.suite import Context, Size

VERSION = "0.11.1"
HEADER_EDIT = Edit("mmq_gguf/mmq_common.cuh", "", "{lines}")


@dataclass(frozen=True)
class Workload:
    files: list[str]
    architectures: str
    host_edit: Edit
    header_edit: Edit = HEADER_EDIT


Q4_0 = "mmq_gguf/mmq_instance_q4_0.cu"
QUANTIZE = "mmq_gguf/mmq_quantize.cu"
MOE = "moe/moe_gguf.cu"
HOST_EDIT = Edit(Q4_0, "nbs > smpbo", "nbs + {revision} > smpbo")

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
    ),
    Size.SMALL: Workload([Q4_0, MOE], "90", HOST_EDIT),
    Size.TINY: Workload(
        [QUANTIZE],
        "90",
        Edit(QUANTIZE, "ne2*ne3);", "ne2*ne3 + {revision});"),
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
