"""The globs in a project's settings."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ._errors import BuildError

# The manifest's keys whose entries may be globs.
FILE_KEYS = ("sources", "data", "inputs", "path")

SUBSTITUTION = re.compile(r"\$\{[^}]*}")


def expand(folder: Path, glob: str) -> list[Path]:
    """The matches of a glob, which may have `{a,b}` and `[^a]` as in the manifest."""
    if choice := re.search(r"\{([^{}]*,[^{}]*)}", glob):
        before, after = glob[: choice.start()], glob[choice.end() :]
        return [it for text in choice[1].split(",") for it in expand(folder, before + text + after)]
    try:
        return list(folder.glob(glob.replace("[^", "[!")))
    except ValueError as error:
        raise BuildError(f"`{glob}` is not a glob: {error}") from None


def manifest_matches(folder: Path, manifest: dict[str, Any]) -> set[Path]:
    """The files that its globs can match on any machine: every condition is taken to hold, and a
    substitution to give any text."""
    tables = {key: value for key, value in manifest.items() if key != "dependencies"}
    globs = list(_entries(tables, is_file_list=False))
    globs += _entries(manifest.get("lists", {}), is_file_list=True)
    for table in manifest.get("dependencies", {}).values():
        if "path" in table:
            globs += [f"{table['path']}/{it}" for it in table.get("sources", [])]
    globs = [it for it in globs if re.search(r"[*?[{]", SUBSTITUTION.sub("", it))]
    globs = [_with_any_values(it) for it in globs if not it.startswith(("!", "/", "${env."))]
    return {file for glob in globs for file in expand(folder, glob) if file.is_file()}


def _entries(value: object, is_file_list: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _entries(member, is_file_list or key in FILE_KEYS)
    elif isinstance(value, list):
        for member in value:
            yield from _entries(member, is_file_list)
    elif isinstance(value, str) and is_file_list:
        yield value


def _with_any_values(glob: str) -> str:
    def widen(part: str) -> str:
        if part == "**" or SUBSTITUTION.fullmatch(part):
            return "**"
        return re.sub(r"\*+", "*", SUBSTITUTION.sub("*", part))

    widened = "/".join(map(widen, glob.replace("${project.folder}", ".").split("/")))
    return widened + "/*" if widened.endswith("**") else widened
