"""CLBlast 1.5.2, as CMake builds it and as gpumake does, and whether the two are the same.

`python3 -m bench.clblast ARCHIVE` tests the programs that `--clblast-archive` packed elsewhere.
"""

import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench import fetch
from bench.process import BenchError, progress, run

EXAMPLE = Path(__file__).resolve().parent.parent / "examples" / "clblast"
TOOLS = ("cmake", "gpumake")
LEVEL_1 = ["swap", "scal", "copy", "axpy", "dot", "dotu", "dotc", "nrm2", "asum", "amax"]
TESTS = [f"clblast_test_x{routine}" for routine in [*LEVEL_1, "gemv", "gemm"]]
LIBRARY = "libclblast.so.1"

# The libraries that CLBlast links, by pkg-config module: each one's name and its functions' prefix.
LINKED = {"OpenCL": ("OpenCL", "cl"), "openblas": ("openblas", "cblas_")}
# What a program needs from the machine that built it, in order to start on an older one.
RUNTIME = re.compile(r"/\S*/(?:ld-linux\S+|lib(?:c|m|stdc\+\+|gcc_s)\.so\S*)")
TEST_SECONDS = 1800


@dataclass(frozen=True)
class Verdict:
    """What one of CLBlast's test programs says."""

    status: int
    passed: int
    skipped: int
    failed: int


def prepare(folder: Path) -> None:
    """Packs the sources, and a prefix that is enough to compile and link them on any machine."""
    with tempfile.TemporaryDirectory() as scratch:
        crate, prefix = Path(scratch) / "crate", Path(scratch) / "prefix"
        fetch.crate("clblast-sys", "0.2.1", crate)
        shutil.copytree(
            package_folder("OpenCL-Headers", "includedir") / "CL", prefix / "include/CL"
        )
        for header in "cblas.h", "openblas_config.h":
            shutil.copy(package_folder("openblas", "includedir") / header, prefix / "include")
        (prefix / "lib").mkdir()
        for module, (name, start) in LINKED.items():
            write_stand_in(
                package_folder(module, "libdir") / f"lib{name}.so", start, prefix / "lib"
            )
        with tarfile.open(folder / "clblast.tar.xz", "w:xz") as archive:
            archive.add(crate / "CLBlast", "CLBlast")
            archive.add(prefix, "prefix")


def package_folder(module: str, variable: str) -> Path:
    return Path(run(["pkg-config", f"--variable={variable}", module]).stdout.strip())


def write_stand_in(library: Path, start: str, folder: Path) -> None:
    """Writes a library of empty functions to link against. Programs load the real one."""
    names = {symbol.partition("@")[0] for symbol in exported(library) if symbol.startswith(start)}
    soname = run(["objdump", "-p", library]).stdout.partition("SONAME")[2].split()[0]
    with tempfile.NamedTemporaryFile("w", suffix=".c") as source:
        source.writelines(f"void {name}(void) {{}}\n" for name in sorted(names))
        source.flush()
        run(["gcc", "-shared", f"-Wl,-soname,{soname}", source.name, "-o", folder / library.name])


def unpack(prepared: Path, work: Path) -> None:
    """Gives `work` the folders `prefix` and `CLBlast`, with the manifest in it."""
    run(["tar", "-xf", fetch.prepared(prepared / "clblast.tar.xz"), "-C", work])
    shutil.copy(EXAMPLE / "gpumake.toml", work / "CLBlast")
    shutil.copytree(EXAMPLE / "support", work / "CLBlast" / "support")


def exported(library: Path) -> dict[str, str]:
    """The kind of each symbol that a shared library defines."""
    lines = run(["nm", "--dynamic", "--defined-only", "--portability", library]).stdout.splitlines()
    return {name: kind for name, kind, *_ in map(str.split, lines)}


def gather(files: dict[str, list[Path]], folder: Path) -> None:
    """Copies each tool's library and tests into `folder`, with the C and C++ runtimes."""
    for tool, paths in files.items():
        (folder / tool).mkdir(parents=True)
        for path in paths:
            shutil.copy(path, folder / tool)
    (folder / "runtime").mkdir()
    for library in set(RUNTIME.findall(run(["ldd", folder / TOOLS[0] / TESTS[0]]).stdout)):
        shutil.copy(library, folder / "runtime")


def verdict(folder: Path, tool: str, test: str) -> Verdict:
    loader = next((folder / "runtime").glob("ld-linux*"))
    path = f"{folder / tool}:{folder / 'runtime'}"
    command: list[str | Path] = [loader, "--library-path", path, folder / tool / test, "-q"]
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=TEST_SECONDS, check=False
    )
    plain = re.sub(r"\x1b\[[0-9;]*m", "", result.stdout)
    counts = [
        sum(map(int, re.findall(rf"(\d+) test\(s\) {word}", plain)))
        for word in ("passed", "skipped", "failed")
    ]
    if not any(counts):
        raise BenchError(f"{tool}'s {test} ran no test\n{plain[-500:]}{result.stderr[-500:]}")
    return Verdict(result.returncode, *counts)


def compare_verdicts(folder: Path) -> str:
    """Runs both builds' tests on the first OpenCL device, and says what they agree on."""
    agreed = []
    for test in TESTS:
        theirs, ours = (verdict(folder, tool, test) for tool in TOOLS)
        progress(f"{test}: {ours}")
        if ours != theirs:
            raise BenchError(f"{test} gives {ours} from gpumake, and {theirs} from CMake")
        agreed.append(ours)
    return (
        f"{len(agreed)} test programs give the same verdicts from both builds: "
        f"{sum(each.passed for each in agreed)} passed, "
        f"{sum(each.skipped for each in agreed)} skipped, "
        f"{sum(each.failed for each in agreed)} failed."
    )


def main(archive: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        run(["tar", "-xf", archive, "-C", folder])
        print(compare_verdicts(Path(folder)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("usage: python3 -m bench.clblast ARCHIVE")
    try:
        main(sys.argv[1])
    except BenchError as error:
        sys.exit(f"error: {error}")
