"""Brings the modules of an editable install up to date when the first of them is imported.

Each editable wheel holds a copy of this file, which ends with a call of `install`. Every start of
the interpreter runs it, so it imports little.
"""

import sys
from importlib.machinery import ModuleSpec


class BuildingFinder:
    def __init__(self, root: str, flags: list[str], modules: list[str]) -> None:
        self.root, self.flags, self.modules = root, flags, modules
        self.files: dict[str, str] | None = None

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        from importlib.util import spec_from_file_location

        if self.files is None:
            self.files = self.build()
        return spec_from_file_location(name, self.files[name]) if name in self.files else None

    def build(self) -> dict[str, str]:
        from pathlib import Path

        from gpumake import _errors, _program

        try:
            return _program.build(Path(self.root), self.flags).modules
        except (_errors.BuildError, OSError) as error:
            raise ImportError(str(error)) from None


class NamespaceFinder:
    """Stands for a module's packages where the project has no Python files for them."""

    def __init__(self, modules: list[str]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        holds_module = any(module.startswith(name + ".") for module in self.modules)
        return ModuleSpec(name, None, is_package=True) if holds_module else None


def install(root: str, flags: list[str], modules: list[str]) -> None:
    sys.meta_path.insert(0, BuildingFinder(root, flags, modules))
    sys.meta_path.append(NamespaceFinder(modules))
