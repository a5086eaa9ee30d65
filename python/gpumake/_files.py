"""Chooses the files of a project that are distributed."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from ._errors import BuildError

# A folder with one of these holds an environment, or the outputs of a build.
MARKERS = ("pyvenv.cfg", "conda-meta", ".gpumake-output", "CACHEDIR.TAG", "CMakeCache.txt")

# Hidden files are left out, since that is where credentials are kept.
NEVER = GitIgnoreSpec.from_lines([".*", "__pycache__/", "*.py[co]", "*.whl", "/dist/", "/PKG-INFO"])

# Patterns in the form of a .gitignore, and the folder at which they start.
Rules = list[tuple[Path, GitIgnoreSpec]]


class Files:
    """All files but those that git ignores, with the changes of `[tool.gpumake]`."""

    def __init__(self, root: Path, settings: dict[str, Any]) -> None:
        self.root = root
        if unknown := settings.keys() - {"include", "exclude"}:
            hint = "its keys are `include` and `exclude`"
            raise BuildError(f"unknown key `{min(unknown)}` in [tool.gpumake]", hint)
        self.repository_rules = _repository_rules(root)
        # A rule of git's holds only for files that are not committed.
        tracked = {it for it in _ignored_by_git(root, "--cached") if not _is_never(it, root)}
        self.asked_for = self._matching("include", settings)
        self.included = self.asked_for | set(filter(Path.is_file, tracked))
        self.ignored = _ignored_by_git(root, "--others", "--directory") - {root}
        self.excluded = self._matching("exclude", settings)

    def below(self, top: Path) -> list[Path]:
        """Those in the folder `top`, or that file itself, in order."""
        files = self._chosen(top)
        links = {it: it.resolve() for it in files - self.asked_for if it.resolve() != _at(it, top)}
        if links:
            # A link must not bring in what would be left out under its own name.
            public = {_at(it, top) for it in files} | _committed(self.root)
            public.update(_at(it, self.root) for it in self._chosen(self.root))
            for link in sorted(link for link, target in links.items() if target not in public):
                print(f"left out {link}: it is {links[link]}, by a link", file=sys.stderr)
                files.remove(link)
        for name in (os.fsencode(file.relative_to(top)) for file in files):
            if name.decode(errors="ignore").encode() != name:
                raise BuildError(f"a distribution cannot hold {name!r}, whose name is not UTF-8")
        return sorted(files)

    def _chosen(self, top: Path) -> set[Path]:
        rules = list(self.repository_rules)
        for folder in reversed(top.parents):
            if folder.is_relative_to(self.root):
                rules += _rules_of(folder)
        found = _walk(top, rules, self.root) if top.is_dir() else [top]
        found = (it for it in found if it == top or self.ignored.isdisjoint([it, *it.parents]))
        included = (file for file in self.included if file.is_relative_to(top))
        return {*found, *included} - self.excluded

    def _matching(self, key: str, settings: dict[str, Any]) -> set[Path]:
        globs = settings.get(key, [])
        if not isinstance(globs, list) or not all(map(_stays_inside, globs)):
            raise BuildError(f"`{key}` of [tool.gpumake] is a list of globs inside the project")
        files: set[Path] = set()
        for glob in globs:
            matches = list(self.root.glob(glob))
            # A source distribution no longer has what was excluded from it.
            if not matches and key == "include":
                raise BuildError(f"`{glob}` in [tool.gpumake] matches no file")
            # A hidden file is taken only if a glob asks for a hidden name.
            is_asked_for = any(part.startswith(".") for part in Path(glob).parts)
            for match in matches:
                start = match if is_asked_for else self.root
                below = [match, *match.rglob("*")]
                files.update(it for it in below if it == start or not _is_never(it, start))
        return set(filter(Path.is_file, files))


def _at(file: Path, top: Path) -> Path:
    """The real path that `file` has if there is no link below `top`."""
    return top.resolve() / file.relative_to(top)


def _stays_inside(glob: object) -> bool:
    if not isinstance(glob, str):
        return False
    path = Path(glob)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _is_never(path: Path, start: Path) -> bool:
    return _is_ignored(path, [(start, NEVER)])


def _rules_of(folder: Path, name: str = ".gitignore") -> Rules:
    if not (folder / name).is_file():
        return []
    text = (folder / name).read_text(encoding="utf-8-sig", errors="surrogateescape")
    return [(folder, GitIgnoreSpec.from_lines(text.splitlines()))]


def _repository_rules(root: Path) -> Rules:
    """The rules from above the project, unless they say that it is no part of their repository."""
    top = next((it for it in [root, *root.parents] if (it / ".git").exists()), root)
    rules = _rules_of(top, ".git/info/exclude")
    for folder in reversed(root.parents):
        rules += _rules_of(folder) if folder.is_relative_to(top) else []
    is_ignored = root != top and _is_ignored(root, rules)
    return [] if is_ignored else rules


def _ignored_by_git(root: Path, *kinds: str) -> set[Path]:
    """Only git knows what is committed, and the rules in its user's settings."""
    return {root / name for name in _listed_by_git(root, "--ignored", "--exclude-standard", *kinds)}


def _committed(root: Path) -> set[Path]:
    """The real paths of the whole repository's files, but for hidden ones."""
    names = _listed_by_git(root, "--cached", ":/")
    shown = (it for it in names if not NEVER.match_file(re.sub(r"^(\.\./)*", "", it)))
    return {Path(os.path.normpath(root.resolve() / name)) for name in shown}


def _listed_by_git(root: Path, *options: str) -> list[str]:
    if not shutil.which("git"):
        return []
    command = ["git", "ls-files", "-z", *options]
    # Outside a repository it fails, and lists nothing.
    listed = subprocess.run(command, cwd=root, capture_output=True, check=False).stdout
    return [os.fsdecode(name) for name in listed.split(b"\0") if name]


def _is_ignored(path: Path, rules: Rules) -> bool:
    suffix = "/" if path.is_dir() else ""
    # As in git, the rules nearest to the file decide.
    for folder, spec in reversed(rules):
        if path.is_relative_to(folder):
            verdict = spec.check_file(path.relative_to(folder).as_posix() + suffix).include
            if verdict is not None:
                return verdict
    return False


def _walk(folder: Path, rules: Rules, root: Path) -> Iterator[Path]:
    rules = rules + _rules_of(folder)
    for path in folder.iterdir():
        if _is_never(path, root) or _is_ignored(path, rules):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not _loops(path) and not any((path / it).exists() for it in MARKERS):
            yield from _walk(path, rules, root)


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))
