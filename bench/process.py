"""Runs programs, and measures the time that they take."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
Arguments = Sequence[str | Path]

STARTED = time.monotonic()
SERVER_PATIENCE_SECONDS = 20


class BenchError(Exception):
    """A measurement cannot be made."""


@dataclass(frozen=True)
class Finished:
    """A program that succeeded. Its figures include every descendant that was waited for."""

    seconds: float
    cpu_seconds: float
    peak_bytes: int  # Of the largest single process.
    stdout: str


def progress(message: str) -> None:
    print(f"[{time.monotonic() - STARTED:5.0f} s] {message}", file=sys.stderr, flush=True)


def run(
    command: Arguments, directory: Path | None = None, variables: Mapping[str, str] | None = None
) -> Finished:
    """Runs `command`, which must succeed. `variables` is its whole environment."""
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        started = time.perf_counter()
        try:
            child = subprocess.Popen(
                command,
                cwd=directory,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        except OSError as error:
            raise BenchError(f"cannot start {command[0]}: {error}") from error
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        output, errors = (stream.read().decode(errors="replace") for stream in (stdout, stderr))
    if child.returncode != 0:
        line = shlex.join(map(str, command))
        raise BenchError(f"{line} gave status {child.returncode}\n{output[-2000:]}{errors[-2000:]}")
    return Finished(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024, output)


def side_by_side(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`work` on all the items at once."""
    items = list(items)
    with ThreadPoolExecutor(max(len(items), 1)) as pool:
        return list(pool.map(work, items))


@contextmanager
def server(
    command: Arguments, variables: Mapping[str, str], is_ready: Callable[[], bool]
) -> Iterator[int]:
    """Keeps a server running as a child of this process during the block, and gives its id."""
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(command, env=variables, stdin=quiet, stdout=quiet, stderr=quiet)
    try:
        deadline = time.monotonic() + SERVER_PATIENCE_SECONDS
        while not is_ready():
            if child.poll() is not None or time.monotonic() > deadline:
                raise BenchError(f"the server {command[0]} did not start")
            time.sleep(0.02)
        yield child.pid
    finally:
        child.kill()
        child.wait()


def cpu_seconds(process: int) -> float:
    """The processor time of a running process, and of the children that it has waited for."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def cores() -> int:
    return len(os.sched_getaffinity(0))
