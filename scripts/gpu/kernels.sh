#!/usr/bin/env bash
# Holds `gpumake kernels` and `gpumake inspect` against cuobjdump, ptxas and the driver.
#
#   kernels.sh GPUMAKE [OBJECTS LOG] [--without-gpu]
#
# OBJECTS is a folder with the objects of a build that had `-Xptxas -v` and machine code for this
# GPU, and LOG is all that the build printed. Without them, a small sample is built.
set -euo pipefail

exec python3 "$(dirname "$0")/kernels.py" "$@"
