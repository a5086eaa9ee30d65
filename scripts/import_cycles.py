#!/usr/bin/env python3
"""Fails if the source files of a crate import each other in a cycle.

Usage: import_cycles.py [CRATE_FOLDER...]    (default: every folder in ./crates)

A file imports the file that defines each item it names, whether in a `use` or in a path such as
`super::helper()`. Re-exports are followed to the definition, so `mod` and `pub use` declarations
alone import nothing. Code under `#[cfg(test)]` is left out.
"""

import re
import sys
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

ItemPath = tuple[str, ...]
# For each file, the files that it imports, each with the first name that it takes from there.
Graph = dict[str, dict[str, str]]

COMMENT_OR_LITERAL = re.compile(
    r"""//[^\n]* | /\*.*?\*/ | \b[bc]?r(\#*)".*?"\1 | "(?:\\.|[^"\\])*" | '(?:\\.[^']*|[^'\\])'""",
    re.DOTALL | re.VERBOSE,
)
TEST_ITEM = re.compile(r"#\[cfg\(test\)\](?:[^;{]*\buse\b[^;]*;|[^;{]*[;{])")
MOD = re.compile(r"\bmod (\w+);")
USE = re.compile(r"(\bpub(?:\([^)]*\))?\s+)?\buse\s+([^;]+);")
PATH = re.compile(r"(?<![\w.])(?<!::)\w+(?:::\w+)*")


def product_code(source: str) -> str:
    """Removes comments, literals and the items under `#[cfg(test)]`."""
    code = COMMENT_OR_LITERAL.sub(" ", source)
    while item := TEST_ITEM.search(code):
        end, depth = item.end(), int(item[0].endswith("{"))
        while depth:
            depth += {"{": 1, "}": -1}.get(code[end], 0)
            end += 1
        code = code[: item.start()] + code[end:]
    return code


def use_tree(text: str) -> Iterator[tuple[str, ItemPath]]:
    """Yields each name that a `use` declaration binds, with its path."""
    prefixes: list[ItemPath] = [()]
    for words, delimiter in re.findall(r"([^{},]*)([{},])", text + ","):
        target, _, alias = words.partition(" as ")
        path = prefixes[-1] + tuple(re.findall(r"\w+|\*", target))
        if delimiter == "{":
            prefixes.append(path)
        elif target.strip():
            path = path[:-1] if path[-1] == "self" else path
            yield alias.strip() or path[-1], path
        if delimiter == "}":
            prefixes.pop()


@dataclass
class Module:
    """One source file."""

    file: str
    parent: "Module | None"
    children: dict[str, "Module"] = field(default_factory=dict)
    bindings: dict[str, ItemPath] = field(default_factory=dict)
    named: list[ItemPath] = field(default_factory=list)

    def resolve(self, path: ItemPath) -> "tuple[Module, bool]":
        """The file that `path` leads to, and whether it names an item there or the module."""
        if not path:
            return self, False
        first, rest = path[0], path[1:]
        if first == "self":
            return self.resolve(rest)
        if first in ("crate", "super"):
            above = self.parent or self
            return above.resolve(path if first == "crate" and self.parent else rest)
        target = self.bindings.get(first)
        # A function may have the name of the module that it is re-exported from.
        if first in self.children and (rest or not target):
            return self.children[first].resolve(rest)
        if target and target[0] in ("crate", "super", "self", *self.children):
            return self.resolve(target + rest)
        return self, True

    def imports(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for path in self.named:
            module, is_item = self.resolve(path)
            if is_item and module is not self:
                found.setdefault(module.file, "::".join(path))
        return found


def load(file: Path, parent: Module | None = None) -> list[Module]:
    """Reads the module in `file` and all below it. That module comes first."""
    module = Module(str(file), parent)
    code = product_code(file.read_text())
    for public, tree in USE.findall(code):
        for name, path in use_tree(tree):
            module.bindings[name] = path
            if not public:
                module.named.append(path)
    for text in PATH.findall(MOD.sub("", USE.sub("", code))):
        module.named.append(tuple(text.split("::")))
    modules = [module]
    folder = file.parent if file.stem in ("lib", "main", "mod") else file.with_suffix("")
    for name in MOD.findall(code):
        flat = folder / f"{name}.rs"
        below = load(flat if flat.exists() else folder / name / "mod.rs", module)
        module.children[name] = below[0]
        modules += below
    return modules


def shortest_cycle(graph: Graph, start: str) -> list[str]:
    """The files on the shortest way from `start` back to it, or none."""
    ways, seen = deque([[start]]), {start}
    while ways:
        way = ways.popleft()
        if start in graph[way[-1]]:
            return way
        ways.extend([*way, file] for file in graph[way[-1]] if file not in seen)
        seen.update(graph[way[-1]])
    return []


def cycles(root: Path) -> list[list[str]]:
    """A cycle through each file that is on one, in the crate whose root file is `root`."""
    graph = {module.file: module.imports() for module in load(root)}
    found = {frozenset(way): way for file in graph if (way := shortest_cycle(graph, file))}
    return [
        [f"{file} names {graph[file][to]}" for file, to in zip(way, way[1:] + way[:1], strict=True)]
        for way in found.values()
    ]


def main() -> int:
    crates = [Path(name) for name in sys.argv[1:]] or sorted(Path("crates").iterdir())
    roots = [crate / "src" / name for crate in crates for name in ("lib.rs", "main.rs")]
    found = [cycle for root in roots if root.exists() for cycle in cycles(root)]
    for cycle in found:
        print("error: these files import each other in a cycle", *cycle, sep="\n  ")
    if found:
        print("hint: move what they share into a file of its own")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
