#!/usr/bin/env bash
# Installs the Python examples from their wheels, and runs their tests on a GPU. python3 must have
# PyTorch, NVIDIA's runtime, nanobind, pytest and the back end's dependencies.
# Usage: scripts/gpu/python.sh GPUMAKE
set -euo pipefail

gpumake=$(realpath "$1")
repository=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export GPUMAKE_CACHE_DIR=$work/cache
cp -r "$repository"/examples/python softmax-project
cp -r "$repository"/examples/torch swiglu-project

pip() { python3 -m pip --quiet --disable-pip-version-check "$@"; }
python3 "$repository/scripts/pack_wheel.py" "$gpumake" tool
pip install --no-index --no-deps --prefix prefix tool/*.whl
site=$(dirname "$(find "$work/prefix" -name 'gpumake-*.dist-info')")
export PYTHONPATH=$site${PYTHONPATH:+:$PYTHONPATH}
# A wheel finds NVIDIA's and PyTorch's libraries beside itself, and by no other way.
outer=$(python3 -c 'import sysconfig; print(sysconfig.get_path("platlib"))')
ln -s "$outer"/{nvidia,torch} "$site"

try() {
    local example=$1-project package=$1
    pip wheel --no-index --no-deps --no-build-isolation --wheel-dir "wheels/$example" "./$example"
    "$gpumake" test -C "$example" 2>&1 | tee log
    grep -qF '1 passed' log
    rm -r "$example/gpumake-out"
    python3 -m zipfile -e "wheels/$example"/*.whl "$site"
    if grep -rlF -e "$work" -e "$outer" -e /usr/local/cuda "$site/$package"; then
        echo "FAILED: the wheel of $package holds a path of this machine" >&2
        exit 1
    fi
    python3 -m pytest -q -p no:cacheprovider --import-mode=importlib "$example/tests"
    echo "ok: $package"
}

try softmax
python3 -c 'import softmax; print(open("/proc/self/maps").read())' | grep nvidia/cu13/lib/libcudart
try swiglu
echo "all passed"
