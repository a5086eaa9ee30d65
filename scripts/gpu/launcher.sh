#!/usr/bin/env bash
# Runs programs that the launcher built: cold, after a cut-off, and in a second folder.
# Usage: launcher.sh GPUMAKE
set -euo pipefail
gpumake=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export GPUMAKE_CACHE_DIR=$work/cache GPUMAKE_CUTOFF=always

# Builds and runs in folder $1 with host input $2; the optimiser must run $3 times.
check() {
    mkdir -p "$work/$1"
    cd "$work/$1"
    cat >main.cu <<SOURCE
$(seq "$2" | sed 's|^|// |')
#include <cstdio>
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>
namespace {
__constant__ int factor;
__managed__ int offset;
__global__ void fill(int* x) { x[threadIdx.x] = factor * threadIdx.x + offset; }
}
int main() {
    int* x;
    cudaMalloc(&x, 64 * sizeof *x);
    int input = $2;
    cudaMemcpyToSymbol(factor, &input, sizeof input);
    offset = 1;
    fill<<<1, 64>>>(x);
    std::printf("%d\n", thrust::reduce(thrust::device, x, x + 64));
}
SOURCE
    "$gpumake" nvcc -arch=native -c "$PWD/main.cu"
    "$gpumake" nvcc -arch=native main.o -o main
    local ran sum
    ran=$("$gpumake" cache stats --zero --json |
        python3 -c 'import json, sys; print(json.load(sys.stdin)["stages"]["cicc"]["ran"])')
    sum=$(./main)
    echo "$1, input $2: the optimiser ran $ran times, and the sum is $sum"
    [[ $ran == "$3" && $sum == $((2016 * $2 + 64)) ]] || ! "$gpumake" explain
}

check first 1 1
check first 3 0
check second 3 0
echo "ok: the launcher's programs are right"
