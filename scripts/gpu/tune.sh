#!/usr/bin/env bash
# Tunes kernels with planted faults on a GPU. None of them hangs: that is tried on a processor.
# Then tunes bfloat16, fp8 and int8 data with a type as a parameter, and builds with the winner.
# Last, if OpenCL has a GPU, tunes a kernel that is compiled in the context that measures it.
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

mkdir narrow
cd narrow

# The host's encodings are checked against NVIDIA's: a scalar or a constant that the kernel reads
# as another number leaves the outputs unwritten, and the reference then fails.
cat >mix.cu <<'END'
#include <cuda_bf16.h>
#include <cuda_fp8.h>
#include <stdint.h>

// Four elements of `a` times `w`, summed in the type SUM, then written as bfloat16, fp8 and int8.
__global__ void mix(int n, __nv_bfloat16 scale, const __nv_fp8_e4m3* a, const __nv_fp8_e5m2* w,
                    const int8_t* bias, __nv_bfloat16* y, __nv_fp8_e4m3* small, int8_t* quantized) {
    extern __shared__ char bytes[];
    SUM* staged = reinterpret_cast<SUM*>(bytes);
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n || float(scale) != 1.5f || float(w[i]) != 0.75f) return;
    float sum = 0;
    for (int k = 0; k < 4; k++) sum += float(a[4 * i + k]) * float(w[i]);
    staged[threadIdx.x] = SUM(sum);
    const float result = float(staged[threadIdx.x]) * float(scale);
    y[i] = __nv_bfloat16(result);
    small[i] = __nv_fp8_e4m3(result);
#if BIAS_IS_signed_bias
    quantized[i] = int8_t(__float2int_rn(4 * result + bias[i] / 2));
#else
    quantized[i] = int8_t(__float2int_rn(4 * result + uint8_t(bias[i]) / 4));
#endif
}
END

cat >show.cu <<'END'
#include "mix.h"
int main() { printf("%s", mix_built(ARCH)->SUM_); }
END

cat >gpumake.toml <<'END'
[project]
name = "narrow"

[[tune]]
name = "mix"
source = "mix.cu"
size = { n = 262144 }
constraints = ["BIAS == 'signed_bias' || SUM == 'float'"]
block = ["BLOCK"]
grid = ["ceil_div(n, BLOCK)"]
shared-memory = "BLOCK * SUM.bytes"
arguments = [
    { name = "n", type = "int32", value = "n" },
    { name = "scale", type = "bfloat16", value = 1.5 },
    { name = "a", type = "fp8-e4m3", length = "4 * n" },
    { name = "w", type = "fp8-e5m2", length = "n", fill = 0.75 },
    { name = "bias", type = "int8", length = "n" },
    { name = "y", type = "bfloat16", length = "n", output = true },
    { name = "small", type = "fp8-e4m3", length = "n", output = true },
    { name = "quantized", type = "int8", length = "n", output = true, tolerance = { absolute = 1 } },
]

[tune.parameters]
BLOCK = [256]
SUM = ["float", "__half", "__nv_bfloat16", "__nv_fp8_e5m2"]
BIAS = ["signed_bias", "unsigned_bias"]

[[executable]]
name = "show"
sources = ["show.cu", "mix.cu"]
defines = ["ARCH=${env.TUNED_ARCH:-0}"]
uses = ["mix"]
END

"$gpumake" tune --strategy exhaustive --json >first.json
cp tuning.toml first.toml
"$gpumake" tune --strategy exhaustive --json >second.json
arch=$(sed -n 's/^architecture = "sm_\(.*\)"$/\1/p' tuning.toml)
TUNED_ARCH=$arch "$gpumake" run --archs "$arch" show >built.txt

python3 - <<'END'
import json

first, second = (json.load(open(name))["entries"][0] for name in ["first.json", "second.json"])
trials = {(trial["parameters"]["SUM"], trial["parameters"]["BIAS"]): trial for trial in first["trials"]}
assert len(trials) == 5, trials
for name in ["float", "__half", "__nv_bfloat16"]:
    assert trials[name, "signed_bias"]["status"] in ("correct", "dropped"), trials
assert trials["__nv_fp8_e5m2", "signed_bias"]["message"].startswith("y["), trials
assert trials["float", "unsigned_bias"]["message"].startswith("quantized["), trials

record = second["record"]
results = open("tuning.toml").read()
assert "version = 2" in results, results
assert (record["action"] == "kept") == (results == open("first.toml").read()), record
assert open("built.txt").read() == record["parameters"]["SUM"], record
print(f"tune: bfloat16, fp8 and int8 were checked, and the build has SUM={record['parameters']['SUM']}")
print(f"tune: a second run {record['action']} the result: {record['reason']}")
END

device=$("$gpumake" tune --list-devices --json 2>/dev/null | python3 -c '
import json, sys
gpus = [each["selector"] for each in json.load(sys.stdin)["devices"] if each["architecture"] != "cpu"]
print(next((selector for selector in gpus if selector.startswith("opencl")), ""))')
if [[ -z $device ]]; then
    echo "tune: skipped OpenCL, which has no GPU here"
    exit
fi

cd "$work"
cat >add.cl <<'END'
__kernel void add(int n, __global const float* x, __global float* y) {
    const int i = get_global_id(0);
    if (i < n) y[i] += 2 * (STAGED)x[i];
}
END
sed -i -e 's/add\.cu/add.cl/' -e '/^constraints/d' \
    -e 's/^parameters.*/parameters = { BLOCK = [64], STAGED = ["float", "no_type", "int", "double"] }/' gpumake.toml
rm tuning.toml
"$gpumake" tune --device "$device" --strategy exhaustive --json >report.json

python3 - <<'END'
import json

entry = json.load(open("report.json"))["entries"][0]
found = [trial["status"].replace("dropped", "correct") for trial in entry["trials"]]
assert found == ["correct", "compile_error", "wrong", "correct"], entry["trials"]
print(f"tune: OpenCL was compiled in the measuring context on {entry['device']}")
END
