"""A fresh client on a warm S3 cache, beside sccache on the same MinIO, which must be on PATH."""

import shutil
import socket
import urllib.request
from dataclasses import replace
from pathlib import Path

from bench import tools, workloads
from bench.one_file import Compile, compile_file
from bench.process import BenchError, server, side_by_side
from bench.suite import Context, Suite
from bench.tools import GPUMAKE, SCCACHE
from bench.workloads import GGML

FILES = [f"src/ggml-cuda/{name}.cu" for name in ("clamp", "fill", "im2col", "softmax")]
USER, SECRET = "benchmark", "only-on-loopback"
TARGET = 5.0


def is_ready(url: str) -> bool:
    try:
        with urllib.request.urlopen(f"{url}/minio/health/cluster"):
            return True
    except OSError:
        return False


def build(context: Context, name: str, source: Path, settings: dict[str, str]) -> list[Compile]:
    """Compiles each file in turn, on a machine with no cache of its own."""
    context.work.mkdir()
    flags = GGML.arguments(context.prepared)
    with tools.start(name, replace(context, settings=settings), source) as tool:
        return [compile_file(tool, context.nvcc, file, flags) for file in FILES]


def run(context: Context) -> None:
    if not (minio := shutil.which("minio")):
        raise BenchError("minio is not on PATH\nhint: scripts/install-tools installs it")
    source, storage = context.work / "source", context.work / "storage"
    GGML.check_out(context.prepared, source)
    (storage / "cache").mkdir(parents=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {
        "MINIO_ROOT_USER": USER,
        "MINIO_ROOT_PASSWORD": SECRET,
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
        "AWS_ACCESS_KEY_ID": USER,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ENDPOINT_URL": f"http://{address}",
        "GPUMAKE_REMOTE": "s3://cache/gpumake",
        "GPUMAKE_REMOTE_MODE": "write",
        "SCCACHE_BUCKET": "cache",
        "SCCACHE_ENDPOINT": f"http://{address}",
        "SCCACHE_REGION": "us-east-1",
    }
    command: list[str | Path] = [minio, "server", "--address", address, storage]
    with server(command, context.variables() | settings, lambda: is_ready(f"http://{address}")):

        def build_on(machine: str, name: str) -> list[Compile]:
            own = replace(context, work=context.work / f"{machine}-{name}")
            return build(own, name, source, settings)

        side_by_side(lambda name: build_on("first", name), (GPUMAKE, SCCACHE))
        ours, theirs = (build_on("fresh", name) for name in (GPUMAKE, SCCACHE))
    seconds = [
        context.results.record(
            "a fresh client", tools.LABELS[name], [sum(it.seconds for it in done)]
        )
        for name, done in ((GPUMAKE, ours), (SCCACHE, theirs))
    ]
    context.results.at_least("times faster than sccache", seconds[1] / seconds[0], TARGET)
    if [it.device_code for it in ours] != [it.device_code for it in theirs]:
        context.results.fail("the machine code differs")


def prepare(folder: Path) -> None:
    workloads.prepare(folder)
    tools.prepare(folder)


SUITE = Suite("A fresh client on S3", run, prepare)
