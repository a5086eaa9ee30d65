"""A project's pyproject.toml: its metadata, and which of its files are distributed."""

import sys
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version
from pyproject_metadata import ConfigurationError, StandardMetadata

from ._errors import BuildError
from ._files import Files

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# The fields of `[project]` that a build can fill in.
DYNAMIC_FIELDS = ("version", "description", "dependencies")


class Project:
    def __init__(self, root: Path) -> None:
        self.root = root
        pyproject = read_toml(root / "pyproject.toml")
        self.manifest = read_toml(root / "gpumake.toml")
        requires = pyproject.get("build-system", {}).get("requires", [])
        self.build_requirements = [Requirement(text) for text in requires]
        self.files = Files(root, pyproject.get("tool", {}).get("gpumake", {}))
        try:
            self.metadata = StandardMetadata.from_pyproject(pyproject, root, allow_extra_keys=False)
        except ConfigurationError as error:
            raise BuildError(f"pyproject.toml: {error}") from None
        self._fill_dynamic_fields()
        if licenses := self.metadata.license_files:
            # A glob such as `LICENSE*` must not take a file that git ignores.
            named = [Path(it) for it in pyproject["project"]["license-files"]]
            licenses[:] = [it for it in licenses if it in named or self.files.is_public(root / it)]

    @property
    def file_name(self) -> str:
        """The project's name as it stands in the names of its distributions."""
        return self.metadata.canonical_name.replace("-", "_")

    @property
    def stem(self) -> str:
        """The start of the name of each distribution."""
        return f"{self.file_name}-{self.metadata.version}"

    def require(self, wheels: list[str]) -> None:
        """Makes sure that the wheels whose libraries the modules load are installed with them."""
        metadata = self.metadata
        extras = [it for extra in metadata.optional_dependencies.values() for it in extra]
        for wheel in map(Requirement, wheels):
            name = canonicalize_name(wheel.name)
            listed = [
                it for it in metadata.dependencies + extras if canonicalize_name(it.name) == name
            ]
            if "dependencies" in metadata.dynamic:
                # A version that the project states is its own choice.
                if not any(it.specifier or it.url or it in extras for it in listed):
                    metadata.dependencies.append(wheel)
            elif not listed:
                # Installers read a static list without building, so a build may not add to it.
                raise BuildError(
                    f"the modules load a library of `{wheel.name}`, "
                    "which the project does not list",
                    f'add "{wheel}" to `dependencies` in pyproject.toml, '
                    'or "dependencies" to `dynamic`',
                )

    def _fill_dynamic_fields(self) -> None:
        stated = self.manifest.get("project", {})
        for field in self.metadata.dynamic:
            if field not in DYNAMIC_FIELDS:
                hint = f"it can fill in {', '.join(DYNAMIC_FIELDS)}"
                raise BuildError(f"gpumake cannot fill in the dynamic field `{field}`", hint)
            if field != "dependencies" and not isinstance(stated.get(field), str):
                raise BuildError(f"`{field}` is dynamic, but gpumake.toml has none under [project]")
        if "description" in self.metadata.dynamic:
            self.metadata.description = stated["description"]
        if "version" in self.metadata.dynamic:
            try:
                self.metadata.version = Version(stated["version"])
            except ValueError as error:
                raise BuildError(f"gpumake.toml: {error}") from None


def read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise BuildError(f"{file.name}: {error}") from None
