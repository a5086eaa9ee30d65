"""Builds wheels, editable wheels and source distributions of a project with a gpumake.toml.

These are the hooks of PEP 517 and PEP 660. There is none that prepares metadata alone, since the
libraries that a wheel requires are known only once its modules have been planned.
"""

import functools
import hashlib
import importlib.resources
import sys
import tempfile
from collections.abc import Callable, Collection
from pathlib import Path
from typing import ParamSpec, TypeVar

from . import _program, _sdist
from ._errors import BuildError
from ._program import Settings
from ._project import Project
from ._wheel import Wheel

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_wheel",
]

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


def _hook(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Reports a mistake in the project as a message, and not as a traceback."""

    @functools.wraps(function)
    def reporting(*args: _Parameters.args, **keywords: _Parameters.kwargs) -> _Result:
        try:
            return function(*args, **keywords)
        except (BuildError, OSError) as error:
            sys.exit(f"error: {error}")

    return reporting


def _is_file_of_module(name: Path, modules: Collection[str]) -> bool:
    module = ".".join([*name.parent.parts, name.name.partition(".")[0]])
    return name.suffix in (".so", ".pyd") and module in modules


@_hook
def get_requires_for_build_wheel(config_settings: Settings | None = None) -> list[str]:
    """gpumake installs a missing toolkit with pip, which a build's own environment lacks."""
    return [] if _program.has_all_downloads(_program.flags(config_settings)) else ["pip"]


get_requires_for_build_editable = get_requires_for_build_wheel


@_hook
def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    project = Project(Path.cwd())
    flags = _program.flags(config_settings)
    with tempfile.TemporaryDirectory() as temporary:
        built = Path(temporary)
        contents = _program.build(project.root, [*flags, "--into", temporary])
        project.require(contents.requirements)
        wheel = Wheel(project, contents.stable_abi)
        for package in contents.packages:
            if not (files := project.files.below(package)):
                hint = "if git ignores it, list it in `include` of [tool.gpumake]"
                raise BuildError(f"the package {package} has no file to distribute", hint)
            for file in files:
                name = file.relative_to(package.parent)
                # Python might prefer a module that another tool has left among the sources.
                if not _is_file_of_module(name, contents.modules):
                    wheel.add_file(name, file)
        for file in sorted(filter(Path.is_file, built.rglob("*"))):
            wheel.add_file(file.relative_to(built), file)
        return wheel.write(Path(wheel_directory))


@_hook
def build_editable(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    project = Project(Path.cwd())
    flags = _program.flags(config_settings)
    # No other build may change the modules under a process that has imported some of them.
    digest = hashlib.sha256(ascii(flags).encode()).hexdigest()[:8]
    flags.append(f"--part=editable-{sys.implementation.cache_tag}-{digest}")
    contents = _program.build(project.root, flags)
    # An import builds the modules again, long after the build's environment is gone.
    project.metadata.dependencies += project.build_requirements
    wheel = Wheel(project, contents.stable_abi)

    name = f"_{project.file_name}_editable"
    state = ascii((str(project.root), flags, list(contents.modules)))
    finder = (importlib.resources.files("gpumake") / "_editable.py").read_text(encoding="utf-8")
    wheel.add_text(Path(f"{name}.py"), f"{finder}\n\ninstall{state}\n")
    folders = dict.fromkeys(str(package.parent) for package in contents.packages)
    wheel.add_text(Path(f"{name}.pth"), "\n".join([*folders, f"import {name}\n"]))
    return wheel.write(Path(wheel_directory))


@_hook
def build_sdist(sdist_directory: str, config_settings: Settings | None = None) -> str:
    return _sdist.write(Project(Path.cwd()), Path(sdist_directory))
