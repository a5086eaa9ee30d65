"""Checks that ptxas gives each kernel the same machine code and messages on several threads."""

import argparse
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import device_code
from bench.process import BenchError, cores, progress
from bench.suite import Context, Suite

THREADS = ["-split-compile", "4"]
# That of CUDA 12.8, whose ptxas is the first with threads, so that all can read the same PTX.
PTX_VERSION = "8.7"
FEWEST_KERNELS = 5000


def assemble(ptxas: Path, ptx: Path, options: list[str]) -> tuple[dict[bytes, bytes], str] | None:
    """The cubin's code by section, and the messages without times. `None` if ptxas fails."""
    cubin = ptx.with_suffix(".cubin")
    done = subprocess.run(
        [ptxas, *options, ptx, "-o", cubin], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        return None
    sections = device_code.sections(cubin.read_bytes())
    code = {name: data for name, data in sections if name.startswith(device_code.CODE_SECTIONS)}
    return code, re.sub(r".*Compile time.*\n", "", done.stderr)


def survey(context: Context, ptxas: Path, number: int, source: Path) -> tuple[int, int]:
    """How many kernels the file has, and how many of its sections and messages differ."""
    text, ptx = source.read_text("utf-8"), context.work / f"{number}.ptx"
    ptx.write_text(re.sub(r"(?m)^\.version .*", f".version {PTX_VERSION}", text), "utf-8")
    options = ["-m64", "-v", "-arch=" + re.findall(r"(?m)^\.target (\w+)", text)[0]]
    options += ["--generate-line-info"] if "\t.loc\t" in text else []
    plain = assemble(ptxas, ptx, options)
    if plain is None:
        progress(f"{ptxas} cannot assemble {source}")
        return 0, 0
    (code, messages), (threaded, threaded_messages) = (
        plain,
        assemble(ptxas, ptx, options + THREADS) or ({}, ""),
    )
    different = sum(code.get(name) != threaded.get(name) for name in code | threaded)
    return text.count(".entry "), different + (messages != threaded_messages)


def run(context: Context) -> None:
    files: list[Path] = context.options.ptx
    if not files:
        raise BenchError("the suite `ptxas` needs --ptx")
    for ptxas in context.options.ptxas or [context.nvcc.with_name("ptxas")]:
        with ThreadPoolExecutor(cores()) as pool:
            surveys = [pool.submit(survey, context, ptxas, *each) for each in enumerate(files)]
        kernels, different = map(sum, zip(*(each.result() for each in surveys), strict=True))
        context.results.record(str(ptxas), "kernels", [kernels], "")
        context.results.record(str(ptxas), "differences", [different], "")
        context.results.at_least(f"{ptxas}: kernels", kernels, FEWEST_KERNELS)
        if different:
            context.results.fail(f"{ptxas} gives other code or messages on several threads")


def add_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the suite `ptxas`").add_argument
    add("--ptx", nargs="+", type=Path, help="the PTX of real code")
    add("--ptxas", nargs="+", type=Path, help="the programs (default: the one beside nvcc)")


SUITE = Suite("ptxas on several threads", run, None, add_options)
