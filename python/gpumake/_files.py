"""Chooses the files of a project that are distributed."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pathspec import GitIgnoreSpec

from . import _globs
from ._errors import BuildError
from ._git import Repositories, rule_name

# A folder with one of these holds an environment, a cache, or the outputs of a build.
MARKERS = (
    *("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt"),
    *(".gpumake-output", "store-v1", "sources-v1"),
)

# Hidden files are left out, since that is where credentials are kept.
NEVER = GitIgnoreSpec.from_lines(
    [
        *(".*", "__pycache__/", "*.py[co]", "*.whl", "/dist/", "/PKG-INFO"),
        # What setuptools builds has no marker.
        *("*.egg-info/", "/build/lib/", "/build/lib.*/", "/build/temp.*/", "/build/bdist.*/"),
    ]
)


class Files:
    """All files but those that git ignores, with the changes of `[tool.gpumake]`."""

    def __init__(self, root: Path, settings: dict[str, Any]) -> None:
        self.root = root
        if unknown := settings.keys() - {"include", "exclude"}:
            hint = "its keys are `include` and `exclude`"
            raise BuildError(f"unknown key `{min(unknown)}` in [tool.gpumake]", hint)
        self.repositories = Repositories(root)
        self.included = self._matching("include", settings)
        self.excluded = self._matching("exclude", settings)
        self.bare_exclusions = [it for it in settings.get("exclude", []) if "/" not in it[:-1]]

    def below(self, top: Path) -> list[Path]:
        """Those in the folder `top`, or that file itself, in order."""
        files = self._chosen(top)
        links = {it: it.resolve() for it in files - self.included if it.resolve() != _at(it, top)}
        if links:
            # A link must not bring in what would be left out under its own name.
            repository = self.repositories.of(self.root.resolve())
            public = {it for it in repository.committed if not _is_never(it, repository.top)}
            public -= {_at(it, self.root) for it in self.excluded}
            public.update(_at(it, top) for it in files)
            public.update(_at(it, self.root) for it in self._chosen(self.root))
            for link in sorted(link for link, target in links.items() if target not in public):
                _say_left_out(link, f"it is a link to {links[link]}")
                files.remove(link)
        for name in (os.fsencode(file.relative_to(top)) for file in files):
            if name.decode(errors="ignore").encode() != name:
                raise BuildError(f"a distribution cannot hold {name!r}, whose name is not UTF-8")
        self._refuse_ambiguous_exclusions(files - self.included)
        return sorted(files)

    def is_public(self, file: Path) -> bool:
        folder = file.parent.resolve()
        is_ignored = self.repositories.of(folder).ignores(folder / file.name)
        return (file in self.included or not is_ignored) and file not in self.excluded

    def is_source(self, file: Path) -> bool:
        """Whether `file` is the project's, and neither a build's output nor excluded."""
        if not file.is_relative_to(self.root) or _is_never(file, self.root):
            return False
        folders = file.relative_to(self.root).parents[:-1]
        return file not in self.excluded and not any(_is_marked(self.root / it) for it in folders)

    def _refuse_ambiguous_exclusions(self, files: set[Path]) -> None:
        """A bare name matches at any depth in a .gitignore, and its writer may expect that."""
        paths = {it for file in files for it in (file, *file.parents) if self.root in it.parents}
        for glob in self.bare_exclusions:
            for folder in sorted({it.parent for it in paths} - {self.root}):
                if kept := paths.intersection(_globs.expand(folder, glob)):
                    name = min(kept).relative_to(self.root)
                    raise BuildError(
                        f"`{glob}` in `exclude` of [tool.gpumake] may or may not mean {name}",
                        f"write `**/{glob}` for any depth, or `./{glob}` for the project's folder",
                    )

    def _chosen(self, top: Path) -> set[Path]:
        found = self._walk(top) if top.is_dir() else [top]
        included = (file for file in self.included if file.is_relative_to(top))
        return {*found, *included} - self.excluded

    def _walk(self, folder: Path) -> Iterator[Path]:
        real_folder = folder.resolve()
        repository = self.repositories.of(real_folder)
        for path in folder.iterdir():
            if _is_never(path, self.root):
                continue
            if _is_marked(path):
                # A build may have run among the sources.
                yield from self._committed_in(path)
            elif repository.ignores(real_folder / path.name):
                if not repository.is_readable and not self._is_settled(path):
                    _say_left_out(
                        path, "a .gitignore names it, and git cannot say if it is committed"
                    )
            elif path.is_file():
                yield path
            elif path.is_dir() and not _loops(path):
                yield from self._walk(path)

    def _committed_in(self, folder: Path) -> Iterator[Path]:
        real = folder.resolve()
        committed = (it for it in self.repositories.of(real).committed if it.is_relative_to(real))
        files = (folder / it.relative_to(real) for it in committed)
        return (it for it in files if it.is_file() and not _is_never(it, self.root))

    def _is_settled(self, path: Path) -> bool:
        """Whether `[tool.gpumake]` has spoken of `path`, or of a file in it."""
        return any(it.is_relative_to(path) for it in self.included | self.excluded)

    def _matching(self, key: str, settings: dict[str, Any]) -> set[Path]:
        globs = settings.get(key, [])
        if not isinstance(globs, list) or not all(map(_stays_inside, globs)):
            raise BuildError(f"`{key}` of [tool.gpumake] is a list of globs inside the project")
        files: set[Path] = set()
        for glob in globs:
            matches = _globs.expand(self.root, glob)
            # A source distribution no longer has what was excluded from it.
            if not matches and key == "include":
                raise BuildError(f"`{glob}` in [tool.gpumake] matches no file")
            # A hidden file is taken only if a glob asks for a hidden name.
            is_asked_for = any(part.startswith(".") for part in Path(glob).parts)
            for match in matches:
                start = match if is_asked_for else self.root
                below = [match, *match.rglob("*")]
                is_all = key == "exclude"
                files.update(
                    it for it in below if is_all or it == start or not _is_never(it, start)
                )
        return set(filter(Path.is_file, files))


def _at(file: Path, top: Path) -> Path:
    """The real path that `file` has if there is no link below `top`."""
    return top.resolve() / file.relative_to(top)


def _stays_inside(glob: object) -> bool:
    if not isinstance(glob, str):
        return False
    path = Path(glob)
    return bool(path.parts) and not path.is_absolute() and ".." not in path.parts


def _is_marked(folder: Path) -> bool:
    return any(os.path.exists(folder / it) for it in MARKERS)


def _is_never(path: Path, start: Path) -> bool:
    return path.is_relative_to(start) and NEVER.match_file(rule_name(path, start))


def _say_left_out(path: Path, reason: str) -> None:
    print(f"left out {path}: {reason}; `include` of [tool.gpumake] takes it", file=sys.stderr)


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))
