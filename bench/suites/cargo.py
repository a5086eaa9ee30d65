"""The build script of candle-kernels: its own, on cudaforge, beside one on gpumake-build.

`prepare` compiles both scripts with Cargo's defaults, so unoptimised. `run` starts them as Cargo
does, and so needs no Rust.
"""

import gzip
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench import candle, fetch
from bench.process import cores
from bench.process import run as run_program
from bench.suite import Context, Size, Suite

CRATE = Path(__file__).resolve().parents[2] / "crates" / "gpumake-build"
TOOLS = ("cudaforge", "gpumake-build")
TRIPLE = "x86_64-unknown-linux-gnu"

# The same sources, flags and outputs as the crate's own script, which builds sm_90 as sm_90a.
SCRIPT = """\
use gpumake_build::{Build, Format, Result};

fn main() -> Result<()> {
    let mut common = Build::new();
    common.archs("90a").standard(17).relaxed_constexpr(true).flag("--default-stream=per-thread");

    let modules = "affine binary cast conv fill indexing quantized reduce sort ternary unary";
    let modules = modules.split(' ').map(|name| format!("src/{name}.cu"));
    common.clone().files(modules).format(Format::Ptx).modules("ptx")?;

    let types = "q4_0 q4_1 q5_0 q5_1 q8_0 q2_k q3_k q4_k q5_k q6_k";
    let others = "moe/moe_gguf moe/moe_wmma moe/moe_wmma_gguf mmvq_gguf mmq_gguf/mmq_quantize";
    common.files(types.split(' ').map(|name| format!("src/mmq_gguf/mmq_instance_{name}.cu")));
    common.files(others.split(' ').map(|name| format!("src/{name}.cu"))).library("moe")
}
"""

# The sources that keep their text at each size; the others are emptied.
KEPT = {
    Size.TINY: ["indexing.cu", "mmq_quantize.cu"],
    Size.SMALL: [
        "indexing.cu",
        "unary.cu",
        "mmq_quantize.cu",
        "mmq_instance_q4_0.cu",
        "moe_gguf.cu",
    ],
}

# Included by ten of the eleven PTX modules.
HEADER = "src/cuda_utils.cuh"


def write_package(folder: Path, dependency: str, script: str) -> None:
    folder.mkdir()
    (folder / "build.rs").write_text(script)
    (folder / "lib.rs").write_text("")
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "script"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n'
        f"[build-dependencies]\n{dependency}\n"
    )


def compile_script(folder: Path, destination: Path) -> dict[str, float]:
    """Keeps the package's build script, and says what its dependencies cost."""
    run_program(["cargo", "fetch"], folder)
    before = os.times()
    # The script then fails, since it has no sources here.
    command = ["cargo", "build", "--target-dir", "target", "--message-format=json"]
    # As for a crate from a registry, which is never compiled incrementally.
    variables = os.environ | {"CARGO_INCREMENTAL": "0"}
    printed = subprocess.run(
        command, cwd=folder, env=variables, capture_output=True, check=False
    ).stdout
    after = os.times()
    messages = [json.loads(line) for line in printed.splitlines()]
    packages = {each["package_id"] for each in messages if each["reason"] == "compiler-artifact"}
    script = next(folder.glob("target/debug/build/script-*/build-script-build"))
    run_program(["strip", script])
    destination.write_bytes(gzip.compress(script.read_bytes(), compresslevel=6))
    seconds = after.children_user + after.children_system
    seconds -= before.children_user + before.children_system
    return {"crates": len(packages) - 1, "seconds": seconds}


def prepare(folder: Path) -> None:
    candle.prepare(folder)
    theirs = (folder / "candle-kernels" / "build.rs").read_text()
    packages = {
        "cudaforge": ('cudaforge = "=0.1.6"', theirs),
        "gpumake-build": (f"gpumake-build = {{ path = {json.dumps(str(CRATE))} }}", SCRIPT),
    }
    costs = {}
    with tempfile.TemporaryDirectory() as scratch:
        for tool, (dependency, script) in packages.items():
            write_package(Path(scratch) / tool, dependency, script)
            costs[tool] = compile_script(Path(scratch) / tool, folder / f"{tool}.gz")
    (folder / "costs.json").write_text(json.dumps(costs))


@dataclass(frozen=True)
class Script:
    """A compiled build script, with a copy of the crate of its own."""

    context: Context
    tool: str

    @property
    def crate(self) -> Path:
        return self.context.work / self.tool / "crate"

    def output(self, profile: str) -> Path:
        return self.context.work / self.tool / profile

    def unpack(self) -> None:
        fetch.unpack_program(self.tool, self.context.prepared, self.crate.parent)
        shutil.copytree(self.context.prepared / "candle-kernels", self.crate)
        kept = KEPT.get(self.context.size)
        for source in self.crate.rglob("*.cu"):
            if kept is not None and source.name not in kept:
                source.write_text("")

    def run(self, profile: str) -> float:
        self.output(profile).mkdir(exist_ok=True)
        variables = self.context.variables() | {
            "CARGO_MANIFEST_DIR": str(self.crate),
            "OUT_DIR": str(self.output(profile)),
            "PROFILE": profile,
            "NUM_JOBS": str(cores()),
            "TARGET": TRIPLE,
            "HOST": TRIPLE,
            "CUDA_COMPUTE_CAP": "90",
            "NVCC": str(self.context.nvcc),
        }
        return run_program([self.crate.parent / self.tool], self.crate, variables).seconds

    def run_clean(self, profile: str) -> float:
        shutil.rmtree(self.output(profile), ignore_errors=True)
        return self.run(profile)

    def run_after_comment(self) -> tuple[float, bool]:
        """The seconds taken, and whether any PTX was written again."""
        header = self.crate / HEADER
        header.write_text("// An edit.\n" + header.read_text())
        seconds = self.run("debug")
        edited = header.stat().st_mtime_ns
        written = (ptx.stat().st_mtime_ns for ptx in self.output("debug").rglob("*.ptx"))
        return seconds, max(written) >= edited

    def ptx(self) -> dict[str, str]:
        """Each module's text, without the names that nvcc derives from the source's path."""
        derived = re.compile(r"(_INTERNAL_|_GLOBAL__N__)\w+")
        files = self.output("debug").rglob("*.ptx")
        return {file.name: derived.sub("", file.read_text()) for file in files}


def record_costs(context: Context) -> None:
    costs = json.loads(fetch.prepared(context.prepared / "costs.json").read_text())
    for tool in TOOLS:
        context.results.record("dependencies", tool, [costs[tool]["crates"]], "crates")
        context.results.record("building them", tool, [costs[tool]["seconds"]], "CPU s")
    seconds = costs["gpumake-build"]["seconds"]
    context.results.at_most("CPU seconds to build the dependencies", seconds, 60)
    context.results.note("The dependencies were built on the machine that ran `prepare`.")


def run(context: Context) -> None:
    results = context.results
    record_costs(context)
    theirs, ours = scripts = [Script(context, tool) for tool in TOOLS]
    for script in scripts:
        script.unpack()

    peer, cold = (results.record("cold", each.tool, [each.run("debug")]) for each in scripts)
    results.at_most("cold, relative to cudaforge", cold / peer, 1.0)
    if not theirs.ptx() or theirs.ptx() != ours.ptx():
        results.fail("the two scripts' PTX differs")

    results.note("Both have their default parallelism, which for cudaforge is half of the cores.")
    results.note("cudaforge keeps its results in OUT_DIR, so an empty one is its cold build again.")
    for scenario, profile in ("after cargo clean", "debug"), ("from debug to release", "release"):
        seconds = context.repeat(partial(ours.run_clean, profile))
        warm = results.record(scenario, ours.tool, seconds)
        results.at_least(f"{scenario}: times faster than cudaforge", peer / warm, 50)

    scenario = "a comment in a shared header"
    (peer, peer_rebuilt), (edited, _) = (script.run_after_comment() for script in scripts)
    results.record(scenario, theirs.tool, [peer])
    results.record(scenario, ours.tool, [edited])
    if peer_rebuilt:
        results.at_least(f"{scenario}: times faster than cudaforge", peer / edited, 5)
    else:
        results.note(f"After {scenario}, cudaforge skipped the rebuild: it tracks no headers.")


SUITE = Suite("A Rust crate's build script", run, prepare)
