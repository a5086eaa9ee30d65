#!/usr/bin/env bash
# Times the example's GEMM at 4096: with its committed results, with none, and by cuBLAS.
#
#   gemm.sh GPUMAKE
set -euo pipefail

gpumake=$(realpath "$1")
example=$(realpath "$(dirname "$0")/../../examples/gemm")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache

cp -r "$example" tuned
cp -r "$example" default
rm default/tuning.toml
for project in tuned default; do
    "$gpumake" run speed -C "$project" --offline >"$project.txt"
done

awk '$2 == "gemm" { milliseconds[$1 == "cuda" ? FILENAME : $1] = $3 }
    END {
        plain = milliseconds["default.txt"]; tuned = milliseconds["tuned.txt"]; cublas = milliseconds["cublas"]
        printf "gemm: default %s ms, tuned %s ms, cuBLAS %s ms; tuned reaches %.0f%% of cuBLAS\n",
            plain, tuned, cublas, 100 * cublas / tuned
        exit !(tuned < plain && cublas / tuned >= 0.7)
    }' default.txt tuned.txt
