"""Written by gpumake. With this folder on PYTHONPATH, Python imports the modules below it.

A package has one folder, which holds the project's Python files, so built modules need a finder.
"""

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location

FOLDER = os.path.dirname(os.path.abspath(__file__))


class BuiltModules:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        stem = os.path.join(FOLDER, *name.split("."))
        files = filter(os.path.isfile, (stem + suffix for suffix in EXTENSION_SUFFIXES))
        return next((spec_from_file_location(name, file) for file in files), None)


class PackagesWithoutFiles:
    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> "ModuleSpec | None":
        holds_module = os.path.isdir(os.path.join(FOLDER, *name.split(".")))
        return ModuleSpec(name, None, is_package=True) if holds_module else None


def run_hidden_sitecustomize() -> None:
    others = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


sys.meta_path.insert(0, BuiltModules())
sys.meta_path.append(PackagesWithoutFiles())
run_hidden_sitecustomize()
