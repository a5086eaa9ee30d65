#!/usr/bin/env bash
# Tunes the example's CUDA GEMM, and times single precision at 4096: by default, tuned, and by cuBLAS.
# FOLDER gets the times, and the tuning.toml to commit, even from a run that is cut short.
#
#   gemm.sh GPUMAKE FOLDER
set -euo pipefail

gpumake=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
example=$(realpath "$(dirname "$0")/../../examples/gemm")
work=$(mktemp -d)
trap 'cp "$work/tuned/tuning.toml" "$folder"; rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache
# Whatever the environment says, cuBLAS keeps off the tensor cores.
export NVIDIA_TF32_OVERRIDE=0

cp -r "$example" tuned
cp -r "$example" default
rm default/tuning.toml

"$gpumake" tune -C tuned --offline --budget 10s gemm_single_cuda
for project in tuned default; do
    "$gpumake" run speed -C "$project" --offline | tee "$folder/$project.txt"
done

verdict=0
awk '$2 == "gemm" { milliseconds[build, $1] = $3 }
    END {
        plain = milliseconds["default", "cuda"]; tuned = milliseconds["tuned", "cuda"]
        cublas = milliseconds["tuned", "cublas"]
        printf "gemm: default %s ms, tuned %s ms, cuBLAS %s ms; tuned reaches %.0f%% of cuBLAS\n",
            plain, tuned, cublas, 100 * cublas / tuned
        exit !(tuned < plain && cublas / tuned >= 0.7)
    }' build=default "$folder/default.txt" build=tuned "$folder/tuned.txt" || verdict=1

"$gpumake" tune -C tuned --offline --budget 4s gemm_double_cuda
exit "$verdict"
