"""What a suite provides, and what it is given.

A suite is a module of `bench.suites` with one attribute, `SUITE`.
"""

import argparse
import importlib
import os
import pkgutil
import tempfile
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from bench import suites
from bench.process import progress
from bench.results import Section

# A user's settings for any tool under measurement would change what is measured.
TOOL_VARIABLES = (
    "GPUMAKE_",
    "CCACHE_",
    "KACHE_",
    "SCCACHE_",
    "NVCC_",
    "CMAKE_",
    "MAKEFLAGS",
    "CUDAARCHS",
)


class Size(StrEnum):
    """How much work a suite does."""

    TINY = "tiny"  # Only tries the benchmark itself.
    SMALL = "small"  # Suits 2 cores.
    FULL = "full"  # Suits 16 cores.


@dataclass(frozen=True)
class Context:
    """What a suite runs with."""

    prepared: Path  # What the suite's `prepare` wrote. Read only.
    work: Path  # An empty folder, removed afterwards.
    gpumake: Path
    nvcc: Path
    options: argparse.Namespace
    results: Section
    settings: Mapping[str, str] = field(default_factory=dict)  # Variables for every tool.

    @property
    def size(self) -> Size:
        return Size(self.options.size)

    def variables(self, cache: str = "cache") -> dict[str, str]:
        """A clean environment, in which gpumake keeps its cache in `work / cache`."""
        kept = {
            name: value for name, value in os.environ.items() if not name.startswith(TOOL_VARIABLES)
        }
        return kept | {
            "GPUMAKE_CACHE_DIR": str(self.work / cache),
            "GPUMAKE_CUDA": str(self.nvcc.resolve().parent.parent),
            "GPUMAKE_VERIFY": str(int(self.options.verify)),
            "XDG_CONFIG_HOME": str(self.work / "config"),
            **self.settings,
        }

    def wants_repeat(self, seconds: Collection[float]) -> bool:
        """Whether a scenario whose runs took `seconds` is short enough to run once more."""
        expected = sum(seconds) + min(seconds, default=0)
        return bool(len(seconds) < self.options.repeats and expected <= self.options.repeat_seconds)

    def repeat(self, once: Callable[[], float]) -> list[float]:
        """The seconds that `once` returns, over as many runs as its length allows."""
        seconds = [once()]
        while self.wants_repeat(seconds):
            seconds.append(once())
        return seconds


@dataclass(frozen=True)
class Suite:
    """A group of measurements that make one table."""

    title: str
    run: Callable[[Context], None]
    # Fills an empty folder with all that `run` would otherwise need the network for.
    prepare: Callable[[Path], None] | None = None
    add_options: Callable[[argparse.ArgumentParser], None] = lambda _parser: None
    # Whether it runs when `--suites` is not given.
    default: bool = False


def discover() -> dict[str, Suite]:
    """Every suite, by its module's name."""
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    return {name: importlib.import_module(f"{suites.__name__}.{name}").SUITE for name in names}


def prepare(suite: Suite, folder: Path) -> None:
    """Makes `folder`, whole or not at all, unless it is there."""
    if suite.prepare is None or folder.exists():
        return
    progress(f"preparing {folder.name}")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        partial = Path(scratch) / folder.name
        partial.mkdir()
        suite.prepare(partial)
        partial.rename(folder)


def some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    """An option's type: names out of `known`, separated by commas."""

    def parse(text: str) -> list[str]:
        names = list(dict.fromkeys(name.strip() for name in text.split(",")))
        for name in names:
            if name not in known:
                raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(known)}")
        return names

    return parse
