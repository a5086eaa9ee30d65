"""The comparisons behind kernels.sh."""

import argparse
import ctypes
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

SAMPLE = Path(__file__).resolve().parents[2] / "crates/gpumake/tests/insight/resources.cu"

# Block sizes and dynamic shared memory, chosen so that each resource is the limit somewhere.
LAUNCHES = [(None, 0), (32, 0), (100, 0), (128, 20_000), (384, 50_000), (1024, 200_000)]

# From cuda.h.
FUNCTION_SHARED, FUNCTION_REGISTERS, FUNCTION_DYNAMIC_SHARED = 1, 4, 8
DEVICE_MAJOR, DEVICE_MINOR, DEVICE_SHARED_OPT_IN = 75, 76, 97

Row = dict[str, Any]
Figures = Counter[tuple[str | int, ...]]


def run(*command: str | Path, folder: Path | None = None) -> str:
    result = subprocess.run(
        command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if result.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stdout}")
    return result.stdout


def report(gpumake: Path, *args: str | Path) -> Any:
    return json.loads(subprocess.check_output([gpumake, *args, "--json"]))


def agree(what: str, ours: Figures, theirs: Figures) -> bool:
    """Prints whether two multisets of figures are equal and not empty."""
    same = bool(theirs) and ours == theirs
    print(f"{'ok' if same else 'FAILED'}: {what}: {ours.total()} against {theirs.total()}")
    for side, extra in ("gpumake", ours - theirs), ("reference", theirs - ours):
        for figures in sorted(extra, key=str)[:8]:
            print(f"  only in {side}: {figures}")
    return same


def number(pattern: str, text: str, default: int = 0) -> int:
    found = re.search(pattern, text)
    return int(found[1]) if found else default


def against_ptxas(rows: list[Row], log: str) -> bool:
    theirs: Figures = Counter()
    for section in log.split("Compiling entry function '")[1:]:
        symbol, _, arch = section.split("'")[:3]
        frame = section.split(f"Function properties for {symbol}\n")[1].splitlines()[0]
        used = section.split(": Used ")[1].splitlines()[0]
        figures = (
            number(r"^(\d+) registers", used),
            number(r"(\d+) bytes spill stores", frame),
            number(r"(\d+) bytes spill loads", frame),
            number(r"(\d+) bytes cumulative", used, number(r"(\d+) bytes stack", frame)),
            number(r"(\d+) bytes smem", used),
            number(r"(\d+) barriers", used),
        )
        theirs[(symbol, arch, *figures)] += 1
    fields = ["symbol", "arch", "registers", "spill_store_bytes", "spill_load_bytes"]
    fields += ["stack_bytes", "shared_bytes", "barriers"]
    ours: Figures = Counter(tuple(row[field] for field in fields) for row in rows)
    spilling = sum(row["spill_store_bytes"] > 0 for row in rows)
    return agree(f"kernels equal ptxas -v ({spilling} spill)", ours, theirs)


def against_cuobjdump(rows: list[Row], files: list[Path]) -> bool:
    theirs: Figures = Counter()
    for file in files:
        for image in run("cuobjdump", "--dump-resource-usage", file).split("\narch = sm_")[1:]:
            for symbol, usage in re.findall(r" Function (\S+):\n(.*)", image):
                figures = [number(rf"{name}:(\d+)", usage) for name in ("REG", "STACK", "SHARED")]
                constant = sum(map(int, re.findall(r"CONSTANT\[\d+\]:(\d+)", usage)))
                theirs[(symbol, number(r"(\d+)", image), *figures, constant)] += 1
    ours: Figures = Counter(
        (
            row["symbol"],
            number(r"(\d+)", row["arch"]),
            row["registers"],
            row["stack_bytes"],
            row["shared_bytes"] + row["reserved_shared_bytes"],
            row["constant_bytes"],
        )
        for row in rows
    )
    return agree("kernels equal cuobjdump", ours, theirs)


class Driver:
    """The first GPU, through the driver's own library."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        context = ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.number = 10 * self.attribute(DEVICE_MAJOR) + self.attribute(DEVICE_MINOR)

    def call(self, name: str, *args: object) -> None:
        if code := getattr(self.library, name)(*args):
            sys.exit(f"{name} failed with {code}")

    def ask(self, name: str, *args: object) -> int:
        answer = ctypes.c_int()
        self.call(name, ctypes.byref(answer), *args)
        return answer.value

    def attribute(self, attribute: int) -> int:
        return self.ask("cuDeviceGetAttribute", attribute, 0)

    def load(self, file: Path) -> ctypes.c_void_p | None:
        module = ctypes.c_void_p()
        return None if self.library.cuModuleLoad(ctypes.byref(module), bytes(file)) else module

    def figures(self, module: ctypes.c_void_p, row: Row) -> tuple[int, int, int]:
        """Registers, static shared memory, and resident blocks for the row's launch."""
        kernel = ctypes.c_void_p()
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, row["symbol"].encode())
        shared = self.ask("cuFuncGetAttribute", FUNCTION_SHARED, kernel)
        spare = self.attribute(DEVICE_SHARED_OPT_IN) - shared
        self.call("cuFuncSetAttribute", kernel, FUNCTION_DYNAMIC_SHARED, spare)
        launch = row["block_size"], ctypes.c_size_t(row["dynamic_shared_bytes"])
        blocks = self.ask("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, *launch)
        return self.ask("cuFuncGetAttribute", FUNCTION_REGISTERS, kernel), shared, blocks


def against_driver(gpumake: Path, driver: Driver, objects: list[Path], scratch: Path) -> bool:
    ours: Figures = Counter()
    theirs: Figures = Counter()
    limits: Counter[str] = Counter()
    for index, file in enumerate(objects):
        folder = scratch / f"cubins-{index}"
        folder.mkdir()
        run("cuobjdump", "--extract-elf", "all", file, folder=folder)
        for cubin in folder.glob(f"*.sm_{driver.number}*.cubin"):
            module = driver.load(cubin) or sys.exit(f"the driver cannot load {cubin.name}")
            for threads, shared in LAUNCHES:
                flags = [f"--dynamic-shared={shared}"] + [f"--block-size={threads}"] * bool(threads)
                for row in report(gpumake, "kernels", cubin, *flags)["kernels"]:
                    launch = row["symbol"], row["block_size"], shared
                    blocks = row["occupancy"]["blocks"]
                    ours[(*launch, row["registers"], row["shared_bytes"], blocks)] += 1
                    theirs[(*launch, *driver.figures(module, row))] += 1
                    limits.update(row["occupancy"]["limited_by"])
    return agree(f"occupancies equal the driver's (limits met: {dict(limits)})", ours, theirs)


def verdicts_against_driver(gpumake: Path, driver: Driver, scratch: Path) -> bool:
    source = scratch / "fill.cu"
    source.write_text('extern "C" __global__ void fill(int* out) { *out = 1; }\n')
    ours: Figures = Counter()
    theirs: Figures = Counter()
    for code in ["sm_80", "compute_80", "sm_90", "sm_90a", "compute_90a", "compute_120"]:
        fatbin = scratch / f"{code}.fatbin"
        target = f"-gencode=arch={code.replace('sm', 'compute')},code={code}"
        run("nvcc", "-fatbin", target, source, "-o", fatbin)
        ours[code, report(gpumake, "inspect", fatbin)["gpus"][0]["runs"]] += 1
        theirs[code, driver.load(fatbin) is not None] += 1
    return agree("inspect's verdicts equal the driver's", ours, theirs)


def library_against_cuobjdump(gpumake: Path, library: Path) -> bool:
    library.read_bytes()  # Neither tool is to pay for a cold disk.
    start = time.monotonic()
    images = report(gpumake, "inspect", library, "--gpu=9.0")["images"]
    middle = time.monotonic()
    listing = run("cuobjdump", "--list-elf", "--list-ptx", library)
    times = f"{middle - start:.2f} s against {time.monotonic() - middle:.2f} s"
    # cuobjdump leaves the f of a family out of its names.
    ours: Figures = Counter((it["arch"].split("_")[1].rstrip("f"), it["format"]) for it in images)
    theirs: Figures = Counter(re.findall(r"\.sm_(\w+)\.(cubin|ptx)$", listing, re.MULTILINE))
    return agree(f"images of {library.name} equal cuobjdump's ({times})", ours, theirs)


def cublas() -> list[Path]:
    """The cuBLAS beside the nvcc on PATH, if it has one."""
    root = Path(shutil.which("nvcc") or sys.exit("nvcc is not on PATH")).resolve().parents[1]
    return sorted({path.resolve() for path in root.glob("lib*/libcublas.so.*")})


def main(scratch: Path) -> bool:
    parser = argparse.ArgumentParser(prog="kernels.sh")
    parser.add_argument("gpumake", type=Path)
    parser.add_argument("objects", type=Path, nargs="?")
    parser.add_argument("log", type=Path, nargs="?")
    parser.add_argument("--without-gpu", action="store_true")
    arguments = parser.parse_args()
    if bool(arguments.objects) != bool(arguments.log):
        parser.error("the objects and their log go together")
    gpumake = arguments.gpumake.resolve()
    driver = None if arguments.without_gpu else Driver()

    if arguments.objects:
        found = sorted(arguments.objects.resolve().rglob("*.o"))
        objects = [file for file in found if report(gpumake, "kernels", file)["kernels"]]
        log = arguments.log.read_text(errors="replace")
    else:
        objects = [scratch / "sample.o"]
        arch = f"-arch=sm_{driver.number if driver else 90}"
        log = run("nvcc", "-c", arch, "-Xptxas=-v", SAMPLE, "-o", objects[0])
    rows = [row for file in objects for row in report(gpumake, "kernels", file)["kernels"]]

    results = [against_ptxas(rows, log), against_cuobjdump(rows, objects)]
    results += [library_against_cuobjdump(gpumake, library) for library in cublas()]
    if driver:
        results.append(against_driver(gpumake, driver, objects, scratch))
        results.append(verdicts_against_driver(gpumake, driver, scratch))
    return all(results)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(0 if main(Path(temporary)) else 1)
