#!/usr/bin/env bash
# Tunes a kernel with planted faults on a GPU. None of them hangs: that is tried on a processor.
#
#   tune.sh GPUMAKE
set -euo pipefail

gpumake=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache

cat >add.cu <<'END'
__global__ void add(int n, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (FAULT == 1 && i == n) y[i] += 2 * x[i];
    if (FAULT == 2) *(float*)8 = 1;
    if (FAULT == 3 && i == 777) return;
    if (i < n) y[i] += 2 * x[i];
}
END

cat >gpumake.toml <<'END'
[project]
name = "faults"

[[tune]]
name = "add"
source = "add.cu"
size = { n = 1000000 }
parameters = { BLOCK = [128, 2048, 256], FAULT = [0, 1, 2, 3, 4] }
constraints = ["BLOCK == 128 || FAULT == 0"]
block = ["BLOCK"]
grid = ["ceil_div(n, BLOCK)"]
arguments = [
    { name = "n", type = "int32", value = "n" },
    { name = "x", type = "single", length = "n" },
    { name = "y", type = "single", length = "n", output = true },
]
END

"$gpumake" tune --strategy exhaustive --json >report.json

python3 - <<'END'
import json

entry = json.load(open("report.json"))["entries"][0]
found = [(trial["status"], trial["same_as"] is not None) for trial in entry["trials"]]
statuses = ["correct", "out_of_bounds", "crashed", "wrong", "correct", "cannot_launch", "correct"]
assert found == [(status, index == 4) for index, status in enumerate(statuses)], found
assert all(finalist["parameters"]["FAULT"] == 0 for finalist in entry["finalists"])
print(f"tune: each planted fault was recorded on {entry['device']}")
END
