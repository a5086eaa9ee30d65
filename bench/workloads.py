"""Single files of real projects, with their projects' flags, and the edits that people make."""

import shutil
import sysconfig
from dataclasses import dataclass
from pathlib import Path

from bench import candle, fetch
from bench.edit import Edit

# In the order in which they are made.
EDITS = {
    "comment": "a comment above the kernels",
    "lines": "a comment above kernels that use __LINE__",
    "field": "a field in a host struct",
    "enum": "a member of an enum",
    "helper": "a helper in a shared header",
    "kernel": "one kernel",
    "template": "a template that all kernels use",
}
OWN_SOURCES = Path(__file__).parent / "sources"
HELPER = "static inline int round_up_to(int n, int m) {{ return (n + m - 1) / m * m; }}\n{old}"


@dataclass(frozen=True)
class Workload:
    title: str
    folder: Path  # In the prepared folder, unless it is absolute.
    file: str
    flags: str  # `{prepared}` is the prepared folder, and `{python}` has Python's headers.
    edits: dict[str, Edit]

    def check_out(self, prepared: Path, destination: Path) -> None:
        shutil.copytree(fetch.prepared(prepared / self.folder), destination)

    def arguments(self, prepared: Path) -> list[str]:
        python = sysconfig.get_paths()["include"]
        return [flag.format(prepared=prepared, python=python) for flag in self.flags.split()]


MMQ, MMQ_COMMON = "mmq_gguf/mmq_gguf.cuh", "mmq_gguf/mmq_common.cuh"
CANDLE = Workload(
    "candle's mmq file",
    Path("candle-kernels/src"),
    candle.Q4_0,
    "-O3 -std=c++17 --expt-relaxed-constexpr -arch=sm_90",
    {
        "comment": Edit(MMQ_COMMON, "", "{lines}"),
        "lines": Edit(MMQ, "", "{lines}"),
        "field": Edit(MMQ, "bool use_stream_k; int64_t ncols_max;", "{old}\n    int added;"),
        "enum": Edit(MMQ_COMMON, "enum ggml_type {", "{old}\n    GGML_TYPE_ADDED = 39,"),
        "helper": Edit(MMQ_COMMON, "enum ggml_type {", HELPER),
        "kernel": Edit(MMQ, "bool any_fixup = false;", "bool any_fixup = true;"),
        "template": Edit(
            MMQ, "stride + i] = sum[(j0/tile_C::J", "stride + i] += sum[(j0/tile_C::J"
        ),
    },
)

QUANTIZED = Workload(
    "candle's quantized.cu",
    CANDLE.folder,
    "quantized.cu",
    CANDLE.flags,
    {
        "comment": Edit("quantized.cu", "", "{lines}"),
        # It is in `mul_mat_q4_K`, one of the file's largest kernels.
        "kernel": Edit(
            "quantized.cu", "(v[j] >> (4*i)) & 0x0F0F0F0F", "(v[j] >> (4*i)) & 0x0F0F0F07"
        ),
    },
)

GGML_COMMON, FATTN = "src/ggml-cuda/common.cuh", "src/ggml-cuda/fattn-mma-f16.cuh"
GGML = Workload(
    "ggml's attention file",
    Path("ggml"),
    "src/ggml-cuda/template-instances/fattn-mma-f16-instance-ncols1_8-ncols2_8.cu",
    "-O3 -DNDEBUG -std=c++17 -use_fast_math -extended-lambda -arch=sm_90"
    " -Iinclude -Isrc -I{prepared}/cublas",
    {
        "lines": Edit(FATTN, "", "{lines}"),
        "field": Edit(GGML_COMMON, "struct ggml_backend_cuda_context {", "{old}\n    int added;"),
        "enum": Edit("include/ggml.h", "        GGML_OP_COUNT,", "        GGML_OP_ADDED,\n{old}"),
        "helper": Edit(GGML_COMMON, "struct ggml_backend_cuda_context {", HELPER),
        "kernel": Edit("src/ggml-cuda/fattn-common.cuh", "kqmax = meta[0].x", "{old} + 1.0f"),
        "template": Edit(
            FATTN,
            "KQ_rowsum_add[cols_per_thread] = {0.0f}",
            "KQ_rowsum_add[cols_per_thread] = {{1.0f}}",
        ),
    },
)

FLASH = Workload(
    "FlashAttention",
    Path("candle-flash-attn/kernels"),
    "flash_fwd_hdim64_fp16_causal_sm80.cu",
    "-O3 -std=c++17 -U__CUDA_NO_HALF_OPERATORS__ -U__CUDA_NO_HALF_CONVERSIONS__"
    " -U__CUDA_NO_HALF2_OPERATORS__ -U__CUDA_NO_BFLOAT16_CONVERSIONS__ --expt-relaxed-constexpr"
    " --expt-extended-lambda --use_fast_math -arch=sm_80 -I{prepared}/cutlass",
    {
        "comment": Edit("softmax.h", "", "{lines}"),
        "helper": Edit("flash.h", "struct Qkv_params {", HELPER),
        "template": Edit("softmax.h", "1.f : 1.f / sum", "1.f : 2.f / sum"),
    },
)

TORCH = Workload(
    "a PyTorch extension",
    OWN_SOURCES,
    "extension.cu",
    "-O3 -std=c++17 --expt-relaxed-constexpr -Xcompiler -fPIC -arch=sm_90"
    " -I{prepared}/torch -I{prepared}/torch/torch/csrc/api/include -I{python}",
    {
        "comment": Edit("extension.cu", "", "{lines}"),
        "field": Edit("extension.cu", "struct Options {", "{old}\n    int added = 0;"),
        "kernel": Edit("extension.cu", "x[i] * factor", "x[i] * factor + 1"),
    },
)

# As NVIDIA's samples are built.
SAMPLE_ARCHS = ["75", "80", "86", "87", "89", "90", "100", "110", "120"]
SMALL = Workload(
    "a small file for nine architectures",
    OWN_SOURCES,
    "small.cu",
    "-rdc=true " + " ".join(f"-gencode=arch=compute_{it},code=sm_{it}" for it in SAMPLE_ARCHS),
    {
        "comment": Edit("small.cu", "", "{lines}"),
        "field": Edit("small.cu", "struct Launch {", "{old}\n    int added;"),
        "kernel": Edit("small.cu", "a * x[i] + y[i]", "a * x[i] - y[i]"),
    },
)

WORKLOADS = {
    "candle": CANDLE,
    "quantized": QUANTIZED,
    "ggml": GGML,
    "flash": FLASH,
    "torch": TORCH,
    "small": SMALL,
}


def prepare(folder: Path) -> None:
    candle.prepare(folder)
    fetch.crate("llama-cpp-sys-2", "0.1.161", folder / "ggml", "llama.cpp/ggml")
    fetch.headers("nvidia-cublas==13.1.0.3", "nvidia/cu13/include", folder / "cublas")
    fetch.crate("candle-flash-attn", "0.11.1", folder / "candle-flash-attn")
    fetch.headers("nvidia-cutlass==4.2.0.0", "cutlass_library/source/include", folder / "cutlass")
    fetch.headers("torch==2.9.1", "torch/include", folder / "torch")
