#!/usr/bin/env python3
"""Checks the cut-off or incremental mode on generated edits to real code, with GPUMAKE_VERIFY=1.

Under verification gpumake also runs whatever it would have skipped, and fails if that gives other
bytes. The sources are those of candle-kernels, and two files of our own on Thrust and CUB. Every
other round of those files has -lineinfo.
"""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CANDLE = [
    "affine.cu",
    "fill.cu",
    "sort.cu",
    "ternary.cu",
    "moe/moe_gguf.cu",
    "mmq_gguf/mmq_quantize.cu",
]
OWN = {
    "on_thrust.cu": """#include <thrust/device_ptr.h>
#include <thrust/transform_reduce.h>
struct Shifted {
    __device__ float operator()(float x) const { return x * x + 1.0f; }
};
__global__ void clear(float* x) {
    x[threadIdx.x] = 0.0f;
}
float energy(float* x, int n) {
    thrust::device_ptr<float> p(x);
    return thrust::transform_reduce(p, p + n, Shifted{}, 0.0f, thrust::plus<float>());
}
""",
    "on_cub.cu": """#include <cub/block/block_scan.cuh>
namespace {
__global__ void scan(int* x) {
    using Scan = cub::BlockScan<int, 128>;
    __shared__ Scan::TempStorage storage;
    int value = x[threadIdx.x] * 3;
    Scan(storage).InclusiveSum(value, x[threadIdx.x]);
}
}
void launch(int* x) { scan<<<1, 128>>>(x); }
""",
}
# Added to every file, so that each has types, enums and lambdas on both sides.
TAIL = """
enum DeviceSoak { add_soak, multiply_soak, end_of_device };
enum HostSoak { quiet_soak, loud_soak, end_of_host };
struct ArgumentsSoak {
    float* values;
    DeviceSoak operation;
};
struct OptionsSoak {
    HostSoak level;
};
template <class F> __device__ void each_soak(int count, const F& body) {
    for (int i = 0; i < count; i++) body(i);
}
template <class F> int call_soak(const F& body) { return body(); }
int level_soak(const OptionsSoak* options) {
    call_soak([&] { return options[1].level == loud_soak; });
    return options->level;
}
__global__ void kernel_soak(const ArgumentsSoak* all, int count) {
    each_soak(count, [&] __device__(int i) {
        all[i].values[i] = all[i].operation == multiply_soak ? i * 2.0f : i + 1.0f;
    });
}
"""
# Each has another layout of the cubin.
ARCHITECTURES = [80, 90, 120]
Edit = Callable[[str, random.Random, int], str]


def at_one_of(pattern: str, text: str, chance: random.Random, new: Callable[[str], str]) -> str:
    """The text with one match of `pattern`, if there is any, changed by `new`."""
    matches = list(re.finditer(pattern, text, re.MULTILINE))
    if not matches:
        return text
    found = chance.choice(matches)
    return text[: found.start()] + new(found.group()) + text[found.end() :]


def comment(text: str, chance: random.Random, step: int) -> str:
    return at_one_of(r"(?<!\\)\n", text, chance, lambda _: f"\n// Note {step}.\n\n")


def between_declarations(text: str, chance: random.Random, code: str) -> str:
    """The text with `code` before or after the rest, or after one of its includes."""
    return at_one_of(r"\A|^#include.*\n|\Z", text, chance, lambda old: f"{old}\n{code}\n")


def host_code(text: str, chance: random.Random, step: int) -> str:
    code = chance.choice(
        [
            f'const char* host_{step}() {{ return "text {step}"; }}',
            f"struct Host{step} {{ int a; int get() {{ return [this] {{ return a; }}(); }} }};",
        ]
    )
    return between_declarations(text, chance, code)


def unused_code(text: str, chance: random.Random, step: int) -> str:
    code = chance.choice(
        [
            f"template <class T> __device__ T unused_{step}(T a) {{ T b = a; return b + 1; }}",
            f'static __device__ inline char unused_{step}(int a) {{ return "xyz"[a]; }}',
            f"__device__ float unused_{step}(float a) {{ return a > 0 ? sqrtf(a) : 0; }}",
        ]
    )
    return between_declarations(text, chance, code)


def constant(text: str, chance: random.Random, step: int) -> str:
    pattern = r"(?<=[-+*=] )(\d+\.\d+f|[01])(?=[;)])"
    return at_one_of(pattern, text, chance, lambda old: f"({old} + {step + 1})")


def attribute(text: str, chance: random.Random, step: int) -> str:
    limit = chance.choice([f"__maxnreg__({32 + step})", f"__launch_bounds__({32 * (step + 1)})"])
    pattern = r"__global__ void( __(maxnreg|launch_bounds)__\(\d+\))?"
    return at_one_of(pattern, text, chance, lambda _: f"__global__ void {limit}")


def kernel_body(text: str, chance: random.Random, step: int) -> str:
    statement = chance.choice([f"__nanosleep({step});", f"if (threadIdx.y == {step + 1}) return;"])
    return at_one_of(r"__global__ void[^{;]*\{", text, chance, lambda old: f"{old} {statement}")


def field(text: str, chance: random.Random, step: int) -> str:
    added = chance.choice(["char", "int", "double", "alignas(16) short"])
    return at_one_of(
        r"^struct \w+ \{$", text, chance, lambda old: f"{old}\n    {added} added_{step};"
    )


def enumerator(text: str, chance: random.Random, step: int) -> str:
    """A member at the start of an enum, which renumbers the others, or at its end."""
    if chance.random() < 1 / 2:
        return at_one_of(r"^enum \w+ \{", text, chance, lambda old: f"{old} first_{step},")
    value = chance.choice(["", " = 1L << 40"])
    return at_one_of(r"end_of_\w+", text, chance, lambda old: f"last_{step}{value}, {old}")


def lambda_expression(text: str, chance: random.Random, step: int) -> str:
    """A lambda before the others in a kernel or in host code, or a change to what one captures."""
    if chance.random() < 1 / 3:
        return at_one_of(r"\[[&=]\]", text, chance, lambda old: "[=]" if old == "[&]" else "[&]")
    code = (
        f"auto added_{step} = [] {{\n        return {step};\n    }};\n    (void)added_{step};\n    "
    )
    return at_one_of(r"(?<=^    )(?=\w+_soak\b)", text, chance, lambda _: code)


EDITS: list[Edit] = [
    comment,
    host_code,
    unused_code,
    constant,
    attribute,
    kernel_body,
    field,
    enumerator,
    lambda_expression,
]


def reuse_by_kernel(cache: Path) -> str:
    """How much the last build reused, in incremental mode."""
    journal = max(cache.glob("*/journal/*.jsonl")).read_text("utf-8")
    job = json.loads(journal.splitlines()[-1])
    reused = {it["stage"] for it in job["stages"] if it["outcome"] == "reused"}
    if any(it["reason"].startswith("recompiled") for it in job.get("remarks", [])):
        some = "spliced" if "ptxas" in reused else "some kernels"
        return some if "cicc" in reused else "optimised"
    ran = any(it["stage"] == "cicc" and it["outcome"] == "ran" for it in job["stages"])
    return "optimised" if ran and "cicc" not in reused else "no kernel"


def walk(options: argparse.Namespace, number: int) -> Counter[tuple[str, str]]:
    """Edits one file again and again, and counts each kind of edit by what became of it."""
    names = [*OWN, *CANDLE]
    name = names[number % len(names)]
    chance = random.Random(f"{options.seed}/{number}")
    counts = Counter[tuple[str, str]]()
    with tempfile.TemporaryDirectory() as root:
        source = Path(shutil.copytree(options.candle, Path(root, "src"))) / name
        variables = {**os.environ, "GPUMAKE_CACHE_DIR": f"{root}/cache"}
        variables |= {"GPUMAKE_VERIFY": "1", "GPUMAKE_CUTOFF": "always"}
        variables["GPUMAKE_INCREMENTAL"] = str(int(options.incremental))
        mode = "-c" if number // len(names) // 2 % 2 == 0 else "-cubin"
        # candle's top folder is only ever built as device code, and its host pass does not compile.
        mode = mode if "/" in name or name in OWN else {"-c": "-ptx"}.get(mode, mode)
        architecture = ARCHITECTURES[number % len(ARCHITECTURES)] if options.incremental else 90
        flags = [
            mode,
            f"-arch=sm_{architecture}",
            "-O3",
            "--expt-relaxed-constexpr",
            "--extended-lambda",
        ]
        flags += ["-o", f"{root}/out", *(["-lineinfo"] if number // len(names) % 2 else [])]

        def build(text: str) -> str:
            source.write_text(text)
            command = [options.gpumake, options.nvcc, source, *flags]
            done = subprocess.run(command, env=variables, capture_output=True, check=False)
            stats = [options.gpumake, "cache", "stats", "--zero", "--json"]
            stages = json.loads(subprocess.check_output(stats, env=variables))["stages"]
            if b"verification failed" in done.stderr:
                print(f"{name} {mode}: {done.stderr.decode()}\n{text}", file=sys.stderr)
                return "wrong"
            if done.returncode != 0:
                return "invalid"
            if options.incremental:
                return reuse_by_kernel(Path(root, "cache"))
            return "cut off" if stages["cicc"]["cut_off"] else "optimised"

        text = (OWN.get(name) or source.read_text()) + TAIL
        if build(text) != "optimised":
            raise RuntimeError(f"{name} does not build")
        # A build of Thrust or CUB takes several times as long as the others.
        step, wanted = 0, len(EDITS) if name in OWN else options.edits
        while sum(n for (_, end), n in counts.items() if end != "invalid") < wanted:
            edit = EDITS[(number + step) % len(EDITS)]
            edited, step = edit(text, chance, step), step + 1
            if edited != text:
                outcome = build(edited)
                counts[edit.__name__, outcome] += 1
                text = text if outcome == "invalid" else edited
    print(f"{name} {mode}: {dict(counts)}", file=sys.stderr, flush=True)
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpumake", type=Path)
    parser.add_argument("nvcc", type=Path)
    parser.add_argument("candle", type=Path, help="the src folder of candle-kernels")
    parser.add_argument("--walks", type=int, default=16, help="files edited, side by side")
    parser.add_argument("--edits", type=int, default=15, help="edits of each candle file")
    parser.add_argument("--first-walk", type=int, default=0, help="to go on with an earlier run")
    parser.add_argument("--incremental", action="store_true", help="compile kernel by kernel")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        walks = pool.map(
            lambda number: walk(options, number), range(options.first_walk, options.walks)
        )
        counts = sum(walks, Counter[tuple[str, str]]())
    reuses = ["no kernel", "some kernels", "spliced"] if options.incremental else ["cut off"]
    outcomes = [*reuses, "optimised", "wrong", "invalid"]
    print("| edit |", " | ".join(outcomes), "|")
    for edit in EDITS:
        print(
            f"| {edit.__name__} |", " | ".join(str(counts[edit.__name__, o]) for o in outcomes), "|"
        )
    return int(any(outcome == "wrong" for _, outcome in counts))


if __name__ == "__main__":
    sys.exit(main())
