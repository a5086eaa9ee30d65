#!/usr/bin/env bash
# On a GPU: the Rust example's kernels give right results. It takes the built program, so that the
# machine needs no Rust: `cargo build --manifest-path examples/rust/Cargo.toml` makes it.
# Usage: rust.sh GPUMAKE [PROGRAM]
set -euo pipefail

program=${2:-$(dirname "$0")/../../examples/rust/target/debug/gpumake-example}
"$1" inspect "$program"
result=$("$program")
[[ $result == "1000 results are right" ]] || { echo "FAILED: $result" && exit 1; }
echo "ok: $result"
