#!/usr/bin/env python3
"""Compares gpumake with plain nvcc or clang over random edits, flags, wrappers, races and faults.

Each walk has a small project in two folders, and a cache of its own. After every step, the output,
the depfile, the messages and the exit status of one call must be those of the compiler alone.
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# Each slot of the project, with the texts that it can hold. The first is the one it starts with.
SLOTS: dict[str, list[str]] = {
    "top": ["", "// A note.\n", "\n\n/* Two\n   lines. */\n"],
    "unused": ["", "template <class T> __device__ T spare(T a) { return a + 1; }"],
    "body": ["", "x[1] += 0.5f;", "x[1] += 0.25f;", "int idle;", "x[2] = __builtin_LINE();"],
    "host": ["1", "2", "3", "__LINE__", "4", "5", "undeclared"],
    "hidden": ["1", "2"],
    "deep": ["3", "4", "5"],
    "shadow": ["", "6", "7"],
    "asked": ["", "present"],
    "option": ["1", "2"],
    "site": ["1", "2", "3"],
}
SOURCE = """{top}#include <outer.cuh>
{unused}
__global__ void {bounds} kernel(float* x) {{ x[0] = x[3] / DEEP * OPTION + OTHERS; {body} }}
int host() {{ return {host}; }}
#ifndef __CUDA_ARCH__
int hidden() {{ return {hidden}; }}
#endif
"""
OUTER = """#include <deep.cuh>
#if __has_include("asked.h")
#define ASKED 1
#else
#define ASKED 0
#endif
#if __has_include(<extra.h>)
#include <extra.h>
#elif !defined(EXTRA)
#define EXTRA 0
#endif
#if __has_include(<site.h>)
#include <site.h>
#elif !defined(SITE)
#define SITE 0
#endif
#define OTHERS (EXTRA + 4 * ASKED + 8 * SITE)
"""
# What stands in for the compiler or for nvcc's host compiler. Each reads what no argument shows.
WRAPPERS = {
    "": "",
    "main-adds": 'exec COMPILER -DSITE=$(cat site) "$@"',
    "main-exports": 'export CPATH=$PWD/site-$SITE_NUMBER\nCOMPILER "$@"',
    "main-signs": 'COMPILER "$@" && echo "signed by $(cat site)" >> k.out',
    "host-adds": 'exec g++ -DSITE=$SITE_NUMBER "$@"',
    "host-exports": 'export CPATH=$PWD/site-$(cat site)\ng++ "$@"\nexit $?',
    "host-pipes": 'g++ -DSITE=$(cat site) "$@" 2>> host.log',
}
PAGE = 4096
OBJECT_MODES = ("-c", "-dc")
VARIABLES = {
    "GPUMAKE_CUTOFF": ["always", "always", "auto", "off"],
    "GPUMAKE_CACHE_SIZE": ["1GB", "1GB", "600KB"],
    "SITE_NUMBER": ["1", "2", "3"],
}
# All that clang needs of a runtime's header to compile a kernel and its stub.
PRELUDE = """#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
extern "C" int cudaLaunchKernel(const void*, dim3, dim3, void**, __SIZE_TYPE__, void*);
"""


@dataclass(frozen=True)
class Dialect:
    """The choices that one kind of compiler offers."""

    modes: list[str]
    flags: list[str]
    bounds: list[str]
    # A variable that the compiler reads, with values that each define EXTRA otherwise.
    variable: tuple[str, list[str]]
    common: str


NVCC = Dialect(
    modes=[
        "-ptx -arch=sm_80",
        "-ptx -arch=sm_90 -lineinfo",
        "-cubin -arch=sm_80",
        "-cubin -arch=sm_90",
        "-c -arch=sm_80",
        "-dc -arch=sm_90",
        "-fatbin -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90,code=sm_90",
    ],
    flags=["", "-O2", "--use_fast_math", "-Xcompiler -Wall", "-maxrregcount=24"],
    bounds=["", "__launch_bounds__(128)", "__maxnreg__(40)", "__maxnreg__(48)"],
    variable=("NVCC_APPEND_FLAGS", ["", "-DEXTRA=1", "-DEXTRA=2"]),
    common="--options-file options",
)


def clang(options: str) -> Dialect:
    """`options` set clang up for HIP or CUDA, with its architectures."""
    return Dialect(
        modes=["-c -O2", "-c -O3", "-c -O2 -fgpu-rdc", "-c -O2 -gline-tables-only", "-c -O0"],
        flags=["", "-ffast-math", "-Wall", "-fPIC", "-mllvm -unroll-threshold=1"],
        bounds=["", *(f"__attribute__((launch_bounds({it})))" for it in (128, 256))],
        variable=("CPLUS_INCLUDE_PATH", ["", "extra-1", "extra-2"]),
        # With a fixed id, the two objects are equal to the byte.
        common=f"{options} -nogpuinc -include prelude.h -cuid=unit @options",
    )


Result = tuple[int, bytes, bytes | None, bytes | None]


class Walk:
    """One project, changed a step at a time."""

    def __init__(
        self, gpumake: Path, program: Path, dialect: Dialect, seed: str, root: Path
    ) -> None:
        self.gpumake, self.program, self.dialect, self.root = gpumake, program, dialect, root
        self.random = random.Random(seed)
        self.texts = SLOTS | {"bounds": dialect.bounds}
        self.values = dict([dialect.variable]) | VARIABLES
        self.wrappers = [it for it in WRAPPERS if dialect is NVCC or not it.startswith("host")]
        self.slots = {name: texts[0] for name, texts in self.texts.items()}
        self.earlier = [dict(self.slots)]
        self.mode, self.flags = self.random.choice(dialect.modes), ""
        self.folder, self.wrapper = root / "first", ""
        self.counts = Counter[str]()
        # Outputs that were reported as made, under conditions that should change nothing.
        self.suspects: list[bytes | None] = []
        for name, body in WRAPPERS.items():
            script = root / "wrappers" / (name or "unused")
            script.parent.mkdir(exist_ok=True)
            text = f"#!/bin/sh\n{body.replace('COMPILER', str(program))}\n"
            # Another process writes it: a file that is open while a thread forks cannot be run.
            subprocess.run(["install", "/dev/stdin", script], input=text.encode(), check=True)
        self.variables = {**os.environ, "GPUMAKE_CACHE_DIR": str(root / "cache")}
        self.variables.update({name: values[0] for name, values in self.values.items()})
        self.variables["TMPDIR"] = str(root)

    def step(self) -> str | None:
        """Makes one change, and says how gpumake then differs from the compiler, if it does."""
        changes: list[Callable[[], None]] = [self.edit] * 8 + [self.go_back] * 3
        changes += [self.set_mode, self.set_flags, self.set_variable, self.move, self.kill]
        changes += [self.damage, self.set_wrapper] * 2 + [self.set_variable, self.fill, self.race]
        change = self.random.choice(changes)
        self.write_project()
        change()
        self.write_project()
        (self.root / "kept").mkdir(exist_ok=True)
        self.take_counts()
        ours = self.run([self.gpumake, self.compiler()])
        counts = self.take_counts()
        self.counts += counts + Counter({"wrapped": int(bool(self.wrapper))})
        keep: list[Path | str] = ["--keep", "--keep-dir", self.root / "kept"]
        theirs = self.run([self.compiler(), *(keep if self.dialect is NVCC else [])])
        if self.dialect is NVCC and counts["passed_through"] and self.makes_object():
            # nvcc itself ran, and without --keep it names an object's source after its process.
            ours, theirs = ((*it[:2], it[2] and b"made", it[3]) for it in (ours, theirs))
        parts = zip(["status", "messages", "output", "depfile"], ours, theirs, strict=True)
        differing = [name for name, one, other in parts if one != other]
        differing += ["an output on a full disk" for one in self.suspects if one != theirs[2]]
        self.suspects.clear()
        state = f"{change.__name__}: {self.wrapper} {self.mode} {self.flags} {self.slots}"
        return f"{', '.join(differing)} after {state}" if differing else None

    def edit(self) -> None:
        name = self.random.choice(list(self.texts))
        self.slots[name] = self.random.choice(
            [t for t in self.texts[name] if t != self.slots[name]]
        )
        self.earlier.append(dict(self.slots))

    def go_back(self) -> None:
        self.slots = dict(self.random.choice(self.earlier[-4:]))

    def set_mode(self) -> None:
        self.mode = self.random.choice(self.dialect.modes)

    def set_flags(self) -> None:
        self.flags = self.random.choice(self.dialect.flags)

    def set_variable(self) -> None:
        name = self.random.choice(list(self.values))
        self.variables[name] = self.random.choice(self.values[name])

    def set_wrapper(self) -> None:
        self.wrapper = self.random.choice([*self.wrappers, "", ""])

    def fill(self) -> None:
        """Compiles an edit in a TMPDIR that is too small: by a few pages, or by any amount."""
        self.edit()
        self.write_project()
        # A generator of its own, since the number of tries must not steer the rest of the walk.
        chance = random.Random(self.random.random())
        too_few, enough = 0, 4096
        while enough - too_few > 2:
            trial = self.root / "trial"
            shutil.rmtree(trial, ignore_errors=True)
            if (self.root / "cache").exists():
                shutil.copytree(self.root / "cache", trial)
            pages = chance.randrange(too_few + 1, enough) if chance.random() < 0.2 else None
            pages = pages or (too_few + enough) // 2
            too_few, enough = (too_few, pages) if self.fits(pages, trial) else (pages, enough)
        self.fits(max(1, enough - chance.randint(1, 4)), self.root / "cache")

    def fits(self, pages: int, cache: Path) -> bool:
        """Whether gpumake makes the output with that much room in TMPDIR."""
        small = self.root / "small"
        small.mkdir(exist_ok=True)
        start: list[Path | str] = ["bwrap", "--dev-bind", "/", "/", "--size", str(pages * PAGE)]
        start += ["--tmpfs", small, "env", f"TMPDIR={small}", f"GPUMAKE_CACHE_DIR={cache}"]
        self.take_counts(cache)
        status, messages, output, _ = self.run([*start, self.gpumake, self.compiler()])
        # What passes through is the compiler's own, however broken.
        is_ours = status == 0 and not self.take_counts(cache)["passed_through"]
        self.suspects += [output] * is_ours
        self.counts["outputs cut short"] += b"wrote only a part" in messages
        return is_ours

    def race(self) -> None:
        """Has calls with each of the flags' variants write one output at the same time."""
        self.edit()
        self.write_project()
        name, values = self.dialect.variable
        calls = [self.start({name: value}) for value in values]
        for call in calls:
            call.wait()
        self.counts["races"] += 1

    def start(self, variables: dict[str, str]) -> subprocess.Popen[bytes]:
        command: list[Path | str] = [self.gpumake, self.compiler(), *self.arguments()]
        variables = self.variables | variables
        return subprocess.Popen(command, cwd=self.folder, env=variables, stderr=subprocess.DEVNULL)

    def move(self) -> None:
        self.folder = self.root / ("second" if self.folder.name == "first" else "first")

    def kill(self) -> None:
        self.edit()
        self.write_project()
        with self.start({}) as call:
            time.sleep(self.random.random() ** 3)
            call.kill()

    def damage(self) -> None:
        files = sorted(path for path in (self.root / "cache").rglob("*") if path.is_file())
        if self.random.random() < 0.1:
            shutil.rmtree(self.root / "cache", ignore_errors=True)
            return
        # A generator of its own, since the number of files must not steer the rest of the walk.
        chance = random.Random(self.random.random())
        for path in chance.sample(files, len(files) // 4):
            data = bytearray(path.read_bytes() or b"\0")
            place, kind = chance.randrange(len(data)), chance.randrange(3)
            data[place] ^= 1 << chance.randrange(8)
            if kind == 0:
                path.unlink()
            else:
                path.write_bytes(data if kind == 1 else data[:place])

    def write_project(self) -> None:
        slots = self.slots
        files = {
            "k.cu": SOURCE.format(**slots),
            "late/outer.cuh": OUTER,
            "late/deep.cuh": f"#define DEEP {slots['deep']}\n",
            "early/deep.cuh": slots["shadow"] and f"#define DEEP {slots['shadow']}\n",
            "late/asked.h": slots["asked"] and "\n",
            # Device code alone needs little of the runtime's header, which is slow to read.
            "lean/cuda_runtime.h": "#include <builtin_types.h>\n",
            "prelude.h": PRELUDE,
            **{f"extra-{it}/extra.h": f"#define EXTRA {it}\n" for it in "12"},
            "options": f"-DOPTION={slots['option']}\n",
            "site": slots["site"],
            **{f"site-{site}/site.h": f"#define SITE {site}\n" for site in SLOTS["site"]},
        }
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if not text:
                path.unlink(missing_ok=True)
            elif not path.exists() or path.read_text() != text:
                path.write_text(text)
                # File times say nothing: every version bears the same one.
                os.utime(path, (1e9, 1e9))

    def compiler(self) -> Path:
        is_wrapped = self.wrapper.startswith("main")
        return self.root / "wrappers" / self.wrapper if is_wrapped else self.program

    def makes_object(self) -> bool:
        return self.mode.split()[0] in OBJECT_MODES

    def arguments(self) -> list[str]:
        common = f"{self.dialect.common} k.cu -Iearly -Ilate -MD -MF k.d -o k.out"
        lean = "" if self.makes_object() else "-Ilean"
        if self.wrapper.startswith("host"):
            common += f" -ccbin {self.root}/wrappers/{self.wrapper}"
        return f"{self.mode} {self.flags} {lean} {common}".split()

    def run(self, start: list[Path | str]) -> Result:
        outputs = [self.folder / "k.out", self.folder / "k.d"]
        for path in outputs:
            path.unlink(missing_ok=True)
        command = [*start, *self.arguments()]
        done = subprocess.run(
            command, cwd=self.folder, env=self.variables, capture_output=True, check=False
        )
        output, depfile = (path.read_bytes() if path.exists() else None for path in outputs)
        return done.returncode, done.stdout + done.stderr, output, depfile

    def take_counts(self, cache: Path | None = None) -> Counter[str]:
        """What became of the calls since the counts were last taken."""
        variables = self.variables | {"GPUMAKE_CACHE_DIR": str(cache or self.root / "cache")}
        command: list[Path | str] = [self.gpumake, "cache", "stats", "--zero", "--json"]
        stats = json.loads(subprocess.check_output(command, env=variables))
        counts = Counter[str](stats["calls"])
        counts["with a cut-off"] = int(any(it["cut_off"] for it in stats["stages"].values()))
        return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpumake", type=Path)
    parser.add_argument("compiler", type=Path)
    parser.add_argument("--clang", metavar="OPTIONS", help="for clang: its set-up, -x and GPUs")
    parser.add_argument("--steps", type=int, default=1000, help="steps of each walk")
    parser.add_argument("--walks", type=int, default=1, help="walks, side by side")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    def walk(number: int) -> Counter[str]:
        counts = Counter[str]()
        with tempfile.TemporaryDirectory() as root:
            tools = options.gpumake.absolute(), options.compiler.absolute()
            dialect = clang(options.clang) if options.clang else NVCC
            walker = Walk(*tools, dialect, f"{options.seed}/{number}", Path(root))
            for step in range(options.steps):
                if difference := walker.step():
                    counts["differences"] += 1
                    print(f"walk {number}, step {step}: {difference}", file=sys.stderr)
        return counts + walker.counts

    with ThreadPoolExecutor(options.walks) as pool:
        counts = sum(pool.map(walk, range(options.walks)), Counter[str]())
    differences = counts.pop("differences", 0)
    print(
        f"{options.steps * options.walks} steps, {differences} differences; calls: {dict(counts)}"
    )
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
