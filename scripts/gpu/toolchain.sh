#!/usr/bin/env bash
# On a GPU: `auto` finds it, the doctor's kernel runs, and embedded PTX, cubin and fatbin each load
# through the driver API and compute the right result. Usage: toolchain.sh GPUMAKE
set -euo pipefail

gpumake=$(realpath "$1")
repository=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache
unset GPUMAKE_ARCHS CUDAARCHS TORCH_CUDA_ARCH_LIST CUDA_COMPUTE_CAP

expect() {
    [[ $2 == *"$3"* ]] || { printf 'FAILED: %s: no "%s" in:\n%s\n' "$1" "$3" "$2" && exit 1; }
    echo "ok: $1"
}

capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader)
arch=${capability/./}
expect "detection agrees with nvidia-smi" "$("$gpumake" archs --detect)" "$capability"
expect "auto builds for this GPU" "$("$gpumake" archs auto)" "code=sm_$arch"
expect "auto honours CUDA_VISIBLE_DEVICES" "$(CUDA_VISIBLE_DEVICES='' "$gpumake" archs auto 2>&1)" "no GPU is visible"
expect "the doctor's kernel runs" "$("$gpumake" doctor 2>&1)" "its kernel gives the right result"

cat >exp.cu <<'END'
extern "C" __global__ void square(int *values) { values[threadIdx.x] = threadIdx.x * threadIdx.x; }
END
cat >main.c <<'END'
#include <cuda.h>
#include <math.h>
#include <stdio.h>
#include "ptx.h"
#include "cubin.h"
#include "fatbin.h"

static int sum_of_squares(const void *image) {
    CUmodule module;
    CUfunction square;
    CUdeviceptr values;
    int results[32], sum = 0;
    void *arguments[] = {&values};
    if (cuModuleLoadData(&module, image) || cuModuleGetFunction(&square, module, "square") ||
        cuMemAlloc(&values, sizeof results) || cuMemsetD32(values, 0, 32) ||
        cuLaunchKernel(square, 1, 1, 1, 32, 1, 1, 0, 0, arguments, 0) ||
        cuMemcpyDtoH(results, values, sizeof results))
        return -1;
    for (int index = 0; index < 32; ++index) sum += results[index];
    return sum;
}

int main(void) {
    CUcontext context;
    if (cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context)) return 1;
    printf("%d %d %d\n", sum_of_squares(ptx_exp), sum_of_squares(cubin_exp), sum_of_squares(fatbin_exp));
}
END
cat >gpumake.toml <<'END'
[project]
name = "embedded"
version = "1.0.0"

[dependencies]
driver = { toolkit = "driver" }

[[executable]]
name = "load"
sources = ["main.c"]
uses = ["ptx", "cubin", "fatbin", "driver"]
END
mkdir headers
for format in ptx cubin fatbin; do
    printf '\n[[embed]]\nname = "%s"\nsources = ["exp.cu"]\nformat = "%s"\n' "$format" "$format" >>gpumake.toml
    nvcc "-$format" "-arch=sm_$arch" exp.cu -o "exp.$format"
    "$gpumake" embed "exp.$format" -o "headers/$format.h"
done
sums="10416 10416 10416"
nvcc -Iheaders main.c -lcuda -o load
expect "the portable headers load and run" "$(./load)" "$sums"
expect "a manifest's arrays load and run" "$("$gpumake" run load)" "$sums"

cmake -S "$repository/examples/cmake" -B build -G Ninja "-DGPUMAKE_EXECUTABLE=$gpumake" >cmake.log
cmake --build build >>cmake.log
expect "the CMake example detects this GPU" "$(<cmake.log)" "code=sm_$arch"
expect "the CMake example runs" "$(build/squares | xargs)" "0 1 4 9 16 25 36 49"
