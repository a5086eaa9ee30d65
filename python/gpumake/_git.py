"""What git ignores in a project, and what it has committed."""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from pathspec import GitIgnoreSpec

from ._errors import BuildError


class Repository:
    """A git repository. Where git cannot be asked, its files of rules are read."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.is_readable = (top / ".git").exists() and shutil.which("git") is not None
        self._ignored = set(
            self._list("--others", "--ignored", "--exclude-standard", "--directory")
        )
        self._rules: dict[Path, GitIgnoreSpec] = {}

    def ignores(self, path: Path) -> bool:
        """`path` is below the top, with no link among its folders."""
        if self.is_readable:
            return not self._ignored.isdisjoint([path, *path.parents])
        name = path.relative_to(self.top)
        return any(self._is_named(self.top / it) for it in [*reversed(name.parents[:-1]), name])

    @functools.cached_property
    def committed(self) -> list[Path]:
        return self._list("--cached", "--recurse-submodules")

    def _is_named(self, path: Path) -> bool:
        """As in git, the rules nearest to the file decide."""
        folders = [it for it in path.parents if it.is_relative_to(self.top)]
        files = [*((it, ".gitignore") for it in folders), (self.top, ".git/info/exclude")]
        for folder, name in files:
            if folder / name not in self._rules:
                self._rules[folder / name] = _read_rules(folder / name)
            verdict = self._rules[folder / name].check_file(rule_name(path, folder)).include
            if verdict is not None:
                return verdict
        return False

    def _list(self, *options: str) -> list[Path]:
        if not self.is_readable:
            return []
        # git would not look for a repository of another user's, such as one mounted in a container.
        location = [f"--git-dir={self.top / '.git'}", f"--work-tree={self.top}"]
        command = ["git", *location, "-c", "core.fsmonitor=", "ls-files", "-z", *options]
        listed = subprocess.run(command, cwd=self.top, capture_output=True, check=False)
        self.is_readable = listed.returncode == 0
        return [self.top / os.fsdecode(name) for name in listed.stdout.split(b"\0") if name]


class Repositories:
    """The repositories around and within a project, each read once."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()
        self._by_folder: dict[Path, Repository] = {}

    def of(self, folder: Path) -> Repository:
        """The one whose rules hold in `folder`, which is a real path."""
        if folder not in self._by_folder:
            self._by_folder[folder] = self._find(folder)
        return self._by_folder[folder]

    def _find(self, folder: Path) -> Repository:
        # The files of a source distribution are chosen already, wherever it is unpacked.
        is_unpacked = folder == self.root and (folder / "PKG-INFO").exists()
        if (folder / ".git").exists() or folder == folder.parent or is_unpacked:
            return Repository(folder)
        outer = self.of(folder.parent)
        if not (outer.top / ".git").exists():
            # With no repository, the rules in the folders above the project are not its own.
            is_apart = self.root.is_relative_to(folder)
        else:
            is_apart = folder == self.root and outer.ignores(folder)
        return Repository(folder) if is_apart else outer


def rule_name(path: Path, folder: Path) -> str:
    """`path` as a rule in `folder` sees it."""
    return path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")


def _read_rules(file: Path) -> GitIgnoreSpec:
    text = file.read_text("utf-8-sig", "surrogateescape") if file.is_file() else ""
    if found := re.search(r"^(?!#).*\[:[a-z]+:].*", text, re.MULTILINE):
        raise BuildError(
            f"{file}: only git can read the character class in `{found[0].strip()}`",
            "write the class as a range such as [0-9], or build in a checkout with git installed",
        )
    return GitIgnoreSpec.from_lines(text.splitlines())
