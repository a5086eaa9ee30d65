#!/usr/bin/env bash
# Runs kernels after incremental edits, beside those of a plain build, and under NVIDIA's tools.
# Usage: incremental.sh GPUMAKE CANDLE, where CANDLE is the src folder of candle-kernels
set -euo pipefail
gpumake=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/incremental/* "$2/quantized.cu" "$work"
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache GPUMAKE_CUTOFF=always GPUMAKE_INCREMENTAL=1

fail() {
    echo "FAILED: $1"
    "$gpumake" explain
    exit 1
}

# Builds `ours` and `plain` with nvcc's arguments.
build() {
    nvcc -arch=native "$@" -o plain.o &
    "$gpumake" nvcc -arch=native "$@" -o ours.o
    wait $!
}

explains() {
    "$gpumake" explain >explanation
    grep -qF "$1" explanation || fail "explain does not say: $1"
}

# Runs the function $1 on both builds. They must print the same, and not what they did last time.
compare() {
    "$1" plain >expected 2>&1
    "$1" ours 2>&1 | diff expected - || fail "the results differ from a plain build's"
    ! cmp -s expected last || fail "the edit has changed no result"
    mv expected last
}

link() { nvcc -arch=native "$1.o" -o "$1"; }
shared() { link "$1" && "./$1" && "./$1" assert; }
multiplied() { ./multiply "$1.o"; }

build -c shared.cu
compare shared
for expected in "total 6112, offset 9183" cudaSuccess "total < limit" cudaErrorAssert; do
    grep -qF "$expected" last || fail "the program does not print: $expected"
done
while read -r count edit; do
    sed -i "$edit" shared.cu
    build -c shared.cu
    explains "recompiled $count of 11 kernels"
    compare shared
done <<'EDITS'
1 s|x) + 1|x) + 2|
1 s|total / 2|total / 4|
2 s|x \* factor|x * factor - 1|
1 s|offset %d|and offset %d|
1 1i // This moves the line that assert prints.
EDITS
echo "ok: kernels share variables, print and assert as in a plain build"

build -c -lineinfo shared.cu
# The first edit only moves the kernel that the tools look at, and the second changes it.
for edit in 's|total / 4; }|total\n/ 8; }|' 's|^    x\[threadIdx.x + 64|\n& + 1|'; do
    sed -i "$edit" shared.cu
    build -c -lineinfo shared.cu
    explains recompiled
    link ours
    line=$(grep -n 'x\[threadIdx' shared.cu | cut -d: -f1)
    compute-sanitizer ./ours overrun >report || true
    grep -q "overrun.* in .*shared.cu:$line$" report || fail "compute-sanitizer: $(cat report)"
    ncu --clock-control none -k overrun --section SourceCounters --page source \
        --print-source cuda,sass ./ours overrun >report || true
    grep -Eq "^ *$line +.*x\[threadIdx" report || fail "Nsight Compute: $(cat report)"
done
echo "ok: compute-sanitizer and Nsight Compute show the right lines"

nvcc multiply.cpp -o multiply
build -cubin quantized.cu
compare multiplied
for edit in 's|(v\[j\] >> (4\*i)) & 0x0F0F0F0F|& \& 0x07070707|' \
    's|\(dst\[col_dst\*nrows_dst + row_dst\] =\)|\1 1 +|'; do
    sed -i "$edit" quantized.cu
    build -cubin quantized.cu
    explains recompiled
    compare multiplied
done
echo "ok: candle's kernels give the results of a plain build"
