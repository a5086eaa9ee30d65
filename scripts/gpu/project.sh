#!/usr/bin/env bash
# Runs on a GPU what manifests build: the hello example, a new project, device links of each kind,
# embedded kernels of each format, tests that claim a GPU, and runs under compute-sanitizer and ncu.
# Usage: scripts/gpu/project.sh GPUMAKE
set -euo pipefail

gpumake=$(realpath "$1")
examples=$(realpath "$(dirname "$0")/../../examples")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache

expect() {
    [[ $2 == *"$3"* ]] || {
        printf 'FAILED: %s: expected "%s" in:\n%s\n' "$1" "$3" "$2" >&2
        exit 1
    }
    echo "ok: $1"
}

mkdir links
cat >links/gpumake.toml <<'TOML'
project.name = "links"
cuda.relocatable-device-code = true
profile.lto = { inherits = "release", device-lto = true }

[[library]]
name = "inner"
sources = ["inner.cu"]

[[library]]
name = "outer_${kind}"
for-each = { kind = ["static", "shared"] }
kind = "${kind}"
sources = ["outer.cu"]
uses = ["inner"]

[[test]]
name = "through_${kind}"
for-each = { kind = ["static", "shared"] }
sources = ["main.c"]
uses = ["outer_${kind}"]
gpu = true

[[embed]]
name = "as_${format}"
for-each = { format = ["ptx", "cubin", "fatbin"] }
sources = ["answer.cu"]
format = "${format}"
prefix = "image_"

[[test]]
name = "loads_${format}"
for-each = { format = ["ptx", "cubin", "fatbin"] }
sources = ["load.c"]
defines = ['HEADER="as_${format}.h"']
uses = ["as_${format}", "driver"]
gpu = true
TOML
echo '__device__ int twice(int x) { return 2 * x; }' >links/inner.cu
cat >links/outer.cu <<'CUDA'
__device__ int twice(int);
__device__ int result;
__global__ void kernel(int x) { result = twice(x); }
extern "C" int value() {
    int copy = 0;
    kernel<<<1, 1>>>(21);
    cudaMemcpyFromSymbol(&copy, result, sizeof copy);
    return copy;
}
CUDA
echo 'int value(void); int main(void) { return value() != 42; }' >links/main.c
echo 'extern "C" __global__ void answer(int* x) { *x = 42; }' >links/answer.cu
cat >links/load.c <<'C'
#include <cuda.h>
#include HEADER
int main(void) {
    CUcontext context; CUmodule module; CUfunction function; CUdeviceptr memory;
    void* arguments[] = {&memory};
    int result = 0;
    return cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) || cuCtxSetCurrent(context) ||
           cuModuleLoadData(&module, image_answer) || cuModuleGetFunction(&function, module, "answer") ||
           cuMemAlloc(&memory, sizeof result) || cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, 0) ||
           cuMemcpyDtoH(&result, memory, sizeof result) || result != 42;
}
C

"$gpumake" init fresh 2>/dev/null
"$gpumake" run -C "$examples/hello" --out-dir hello >hello.log 2>&1 &
"$gpumake" test -C fresh >fresh.log 2>&1 &
"$gpumake" test -C links --profile lto through >lto.log 2>&1 &
"$gpumake" test -C links >links.log 2>&1 || true
wait

expect "the hello example" "$(<hello.log)" ": 1 4 9 16 25 36 49 64"
expect "a new project's test" "$(<fresh.log)" "1 passed, 0 failed, 0 skipped"
expect "device links and embedded kernels" "$(<links.log)" "5 passed, 0 failed, 0 skipped"
expect "link-time optimisation" "$(<lto.log)" "2 passed, 0 failed, 0 skipped"

"$gpumake" install -C links --prefix prefix >/dev/null 2>&1
read -ra libraries < <(sed -n 's/^Libs: -L[^ ]*//p' prefix/lib/pkgconfig/outer_static.pc)
gcc links/main.c -Lprefix/lib "${libraries[@]}" -o user
expect "an installed static library, linked without nvcc" "$(./user && echo right)" right

# In a project with a Python module, gpumake edits nvlink's note in each linked cubin.
echo '#include <Python.h>' >links/module.c
printf '[[python-module]]\nname = "module"\nsources = ["module.c"]\n' >>links/gpumake.toml
expect "device links for a wheel" "$("$gpumake" test -C links through 2>&1)" "2 passed, 0 failed, 0 skipped"

mkdir tools
cat >tools/gpumake.toml <<'TOML'
project.name = "tools"
test = [{ name = "write_${at}", for-each.at = [0, 9], sources = ["write.cu"], defines = ["AT=${at}"] }]
TOML
cat >tools/write.cu <<'CUDA'
__global__ void write_one(int* x) { x[AT] = 1; }
int main() {
    int* x;
    cudaMalloc(&x, sizeof *x);
    write_one<<<1, 1>>>(x);
    cudaDeviceSynchronize();
}
CUDA
expect "a wrong write that goes unnoticed" "$("$gpumake" test -C tools 2>&1)" "2 passed"
sanitized=$("$gpumake" test -C tools --under compute-sanitizer 2>&1 || true)
expect "the same under compute-sanitizer" "$sanitized" "1 passed, 1 failed"
expect "its report" "$sanitized" "Invalid __global__ write"
expect "a run under ncu" "$("$gpumake" run -C tools write_0 --under 'ncu --clock-control none' 2>&1)" write_one
