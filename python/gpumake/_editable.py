"""Brings the modules of an editable install up to date when the first of them is imported.

Each editable wheel holds a copy of this file, which ends with a call of `install`. Every start of
the interpreter runs it, so it imports little.
"""

import os
import sys
from importlib.machinery import FileFinder, ModuleSpec

BUILD = """
import sys
sys.path[:] = filter(None, sys.path)
import json, pathlib
sys.path[:], root, flags = json.load(sys.stdin)
from gpumake import _errors, _program
try:
    print(json.dumps(_program.build(pathlib.Path(root), flags).modules))
except (_errors.BuildError, OSError) as error:
    print(error)
    sys.exit(1)
"""


def members(package: str, modules: list[str]) -> list[str]:
    parts = (module.rpartition(".") for module in modules)
    return [name for parent, _, name in parts if parent == package]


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

    def iter_modules(self, prefix: str = "") -> list[tuple[str, bool]]:
        return [(prefix + name, False) for name in members("", self.modules)]

    def build(self) -> dict[str, str]:
        """Uses another process. The back end's imports load libraries such as the system's zlib,
        which a module would then get in place of its own."""
        import json
        import subprocess

        request = json.dumps([list(map(str, sys.path)), self.root, self.flags]).encode()
        answer = subprocess.run(
            [sys.executable, "-c", BUILD],
            input=request,
            stdout=subprocess.PIPE,
            check=False,
        )
        if answer.returncode:
            reason = answer.stdout.decode(errors="replace").strip()
            raise ImportError(reason or f"gpumake cannot build the modules of {self.root}")
        # A sitecustomize may print before the answer.
        return dict(json.loads(answer.stdout.splitlines()[-1]))


class NamespaceFinder:
    """Stands for a module's packages where the project has no Python files for them."""

    def __init__(self, modules: list[str]) -> None:
        self.modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not any(module.startswith(name + ".") for module in self.modules):
            return None
        spec = ModuleSpec(name, None)
        # A wheel would have this folder.
        folder = os.path.join(os.path.dirname(__file__), *name.split("."))
        spec.submodule_search_locations = [folder]
        return spec


class FolderFinder:
    """The finder of a package's folder, for which `pkgutil` also lists the compiled modules."""

    def __init__(self, finder: object, names: list[str]) -> None:
        self.finder, self.names = finder, names

    def __getattr__(self, name: str) -> object:
        return getattr(self.finder, name)

    def iter_modules(self, prefix: str = "") -> list[tuple[str, bool]]:
        import pkgutil

        files = pkgutil.iter_importer_modules(self.finder, prefix)  # type: ignore[attr-defined]
        return sorted([*files, *((prefix + name, False) for name in self.names)])


class PathHook:
    def __init__(self, modules: list[str]) -> None:
        self.modules = modules

    def __call__(self, folder: str) -> FolderFinder:
        roots = (os.path.abspath(root) + os.sep for root in sys.path if isinstance(root, str))
        packages = (folder[len(root) :] for root in roots if folder.startswith(root))
        names = [name for it in packages for name in members(it.replace(os.sep, "."), self.modules)]
        if not names:
            raise ImportError(path=folder)
        for hook in sys.path_hooks[sys.path_hooks.index(self) + 1 :]:  # type: ignore[arg-type]
            try:
                return FolderFinder(hook(folder), names)
            except ImportError:
                continue
        return FolderFinder(FileFinder(folder), names)


def install(root: str, flags: list[str], modules: list[str]) -> None:
    sys.meta_path.insert(0, BuildingFinder(root, flags, modules))
    sys.meta_path.append(NamespaceFinder(modules))
    sys.path_hooks.insert(0, PathHook(modules))  # type: ignore[arg-type]
