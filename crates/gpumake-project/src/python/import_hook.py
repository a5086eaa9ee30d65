"""Written by gpumake. With this folder on PYTHONPATH, Python imports the modules below it.

A package's folder holds the project's Python files, so a finder adds the one with built modules.
"""

import os
import sys
from collections.abc import Sequence
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

FOLDER = os.path.dirname(os.path.abspath(__file__))


class BuiltModules:
    @staticmethod
    def find_spec(
        name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        stem = os.path.join(FOLDER, *name.split("."))
        if not os.path.isdir(stem):
            files = filter(os.path.isfile, (stem + suffix for suffix in EXTENSION_SUFFIXES))
            return next((spec_from_file_location(name, file) for file in files), None)
        package = PathFinder.find_spec(name, path)
        # A namespace package has this folder already.
        if package and package.origin and package.submodule_search_locations:
            package.submodule_search_locations.append(stem)
            return package
        return None


def run_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, BuiltModules())
run_hidden_sitecustomize()
