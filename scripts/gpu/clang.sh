#!/usr/bin/env bash
# Runs a CUDA program that clang built through the launcher: cold, after a cut-off, and after an edit
# to its kernel. Each must print what the host computes, and what clang's own build prints.
# Usage: clang.sh GPUMAKE CLANG++
set -euo pipefail
gpumake=$(realpath "$1")
toolkit=$(dirname "$(dirname "$(realpath "$(command -v nvcc)")")")
arch=sm_$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader | head -1 | tr -d .)
clang=("$2" -O3 -w "--cuda-path=$toolkit" "--offload-arch=$arch")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache

# Builds and runs with host input $1 and the kernel's constant $2; $3 passes must be cut off.
check() {
    cat >main.cu <<SOURCE
$(seq "$1" | sed 's|^|// |')
#include <cstdio>
#include <cuda_fp16.h>
static __constant__ unsigned factor;
// Unrolled, it keeps the optimiser busy for seconds.
template <class F> __host__ __device__ unsigned mix(unsigned x, F next) {
#pragma unroll
    for (unsigned i = 1; i < 3000; i++) x = next(x, i) % (x | 1) + x / (i + 1) + $2;
    return x;
}
__global__ void fill(unsigned* x) {
    unsigned start = factor + __half2float(__float2half(threadIdx.x));
    x[threadIdx.x] = mix(start, [](unsigned x, unsigned i) { return x * 2654435761u + i; });
}
int main() {
    unsigned *x, input = $1, wrong = 0, sum = 0;
    cudaMallocManaged(&x, 64 * sizeof *x);
    cudaMemcpyToSymbol(factor, &input, sizeof input);
    fill<<<1, 64>>>(x);
    if (cudaDeviceSynchronize()) return 1;
    for (unsigned at = 0; at < 64; sum += x[at++])
        wrong += x[at] != mix(input + at, [](unsigned x, unsigned i) { return x * 2654435761u + i; });
    std::printf("%u wrong, sum %u\n", wrong, sum);
}
SOURCE
    "$gpumake" "${clang[@]}" -c main.cu -o ours.o
    "${clang[@]}" -c main.cu -o plain.o
    local name cut_off
    for name in ours plain; do
        nvcc "$name.o" -o "$name"
    done
    cut_off=$("$gpumake" cache stats --zero --json |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["stages"]["device"]["cut_off"])')
    echo "input $1, constant $2: $cut_off cut off, $(./ours)"
    [[ $cut_off == "$3" && $(./ours) == "0 wrong"* && $(./ours) == $(./plain) ]] || ! "$gpumake" explain
}

check 1 7 0
check 3 7 1
check 3 8 0
echo "ok: clang's programs are right"
