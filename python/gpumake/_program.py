"""Runs the gpumake program that was installed with this package."""

import importlib.metadata
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ._errors import BuildError

Settings = Mapping[str, str | list[str]]

# Each is the flag of `gpumake build` by the same name.
VALUED_SETTINGS = ("archs", "jobs", "out-dir", "profile", "set")
SWITCHES = ("incremental", "offline", "verbose")
STATUS_OF_A_MISTAKE = 2
TRUTHS = {"": True, "1": True, "true": True, "0": False, "false": False}


@dataclass
class Contents:
    """What goes into a wheel, as `gpumake wheel-contents` reports it."""

    modules: dict[str, str]
    packages: list[Path]
    requirements: list[str]
    stable_abi: str | None


def flags(settings: Settings | None) -> list[str]:
    """The program's flags for a front end's `--config-settings`."""
    result = []
    for key, values in (settings or {}).items():
        for value in [values] if isinstance(values, str) else values:
            if key in VALUED_SETTINGS:
                result.append(f"--{key}={value}")
            elif key not in SWITCHES:
                known = ", ".join(VALUED_SETTINGS + SWITCHES)
                raise BuildError(f"unknown setting `{key}`", f"the settings are {known}")
            elif value.lower() not in TRUTHS:
                raise BuildError(f"the setting `{key}` takes true or false, not `{value}`")
            elif TRUTHS[value.lower()]:
                result.append(f"--{key}")
    return result


def has_all_downloads(arguments: list[str]) -> bool:
    """Whether the project in the current folder can be built as it is, with no download."""
    others = [argument for argument in arguments if argument != "--offline"]
    return not _run(Path.cwd(), ["fetch", "--offline", *others], subprocess.DEVNULL).returncode


def mistake(root: Path) -> str | None:
    """What is wrong with the manifest in `root`, without its hint."""
    finished = _run(root, ["targets"], subprocess.PIPE)
    message = finished.stderr.decode(errors="replace").partition("\nhint: ")[0]
    return message.strip() if finished.returncode == STATUS_OF_A_MISTAKE else None


def build(root: Path, arguments: list[str]) -> Contents:
    """Builds the modules for this interpreter. The program's messages go to standard error."""
    finished = _run(root, ["wheel-contents", *arguments], None)
    if finished.returncode:
        raise BuildError(f"gpumake cannot build the modules of {root}")
    report = json.loads(finished.stdout)
    return Contents(**{**report, "packages": [root / path for path in report["packages"]]})


def _run(root: Path, words: list[str], stderr: int | None) -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(
        [_executable(), *words, "-C", root],
        cwd=root,
        env={**os.environ, "GPUMAKE_PYTHON": sys.executable},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=stderr,
        check=False,
    )


def _executable() -> str:
    """Front ends put scripts in folders of their own, so the package's record is asked."""
    files = importlib.metadata.files("gpumake") or []
    for file in files:
        if file.name == "gpumake" and file.parent.name == "bin":
            return str(file.locate())
    raise BuildError("the package gpumake has lost its program", "install it again")
