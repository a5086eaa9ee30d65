"""Prints, as one line of JSON, what a build needs to know of this interpreter or of its PyTorch."""

import importlib
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import sysconfig

BINDING_LIBRARIES = ("nanobind", "pybind11", "torch")


def interpreter() -> "dict[str, object]":
    paths = sysconfig.get_paths()
    specs = filter(None, map(importlib.util.find_spec, BINDING_LIBRARIES))
    suffixes = importlib.machinery.EXTENSION_SUFFIXES
    is_free_threaded = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
    has_stable_abi = ".abi3.so" in suffixes and not is_free_threaded
    return {
        "executable": sys.executable,
        "version": sys.version_info[:2],
        "suffix": suffixes[0],
        "includes": list(dict.fromkeys([paths["include"], paths["platinclude"]])),
        "is_free_threaded": is_free_threaded,
        "stable_suffix": ".abi3.so" if has_stable_abi else None,
        "packages": {spec.name: os.path.dirname(spec.origin) for spec in specs if spec.origin},
    }


def torch() -> "dict[str, object]":
    module = importlib.import_module("torch")
    defines = [f"_GLIBCXX_USE_CXX11_ABI={int(module.compiled_with_cxx11_abi())}"]
    # Older releases share their Python types only with modules that repeat these strings.
    for name in ("PYBIND11_COMPILER_TYPE", "PYBIND11_STDLIB", "PYBIND11_BUILD_ABI"):
        if (value := getattr(module._C, "_" + name, None)) is not None:
            defines.append(f'{name}="{value}"')
    # The standard that PyTorch gives its extensions is written only in the code that builds them.
    with open(os.path.join(module.__path__[0], "utils", "cpp_extension.py"), "rb") as builder:
        standards = re.findall(rb"-std=c\+\+(\d\d)", builder.read())
    return {
        "version": [int(number) for number in re.findall(r"\d+", module.__version__)[:2]],
        "defines": defines,
        "standard": max(map(int, standards), default=17),
    }


print(json.dumps({"interpreter": interpreter, "torch": torch}[sys.argv[1]]()))
