"""What git ignores in a project, and what it has committed."""

import os
import shutil
import subprocess
from pathlib import Path

from pathspec import GitIgnoreSpec

# Patterns in the form of a .gitignore, and the folder at which they start.
Rules = list[tuple[Path, GitIgnoreSpec]]


class Repository:
    """The repository around a project. Without one, its own .gitignore files still hold."""

    def __init__(self, root: Path) -> None:
        self.root = root
        # The files of a source distribution are chosen already, wherever it is unpacked.
        above = [] if (root / "PKG-INFO").exists() else root.parents
        self.top = next((it for it in [root, *above] if (it / ".git").exists()), root)
        self.is_readable = (self.top / ".git").exists() and shutil.which("git") is not None

    def outer_rules(self) -> Rules:
        """The rules from above the project, unless they ignore all of it."""
        rules = rules_of(self.top, ".git/info/exclude")
        for folder in reversed(self.root.parents):
            rules += rules_of(folder) if folder.is_relative_to(self.top) else []
        return [] if self.root != self.top and is_ignored(self.root, rules) else rules

    def ignored(self, *kinds: str) -> set[Path]:
        """Only git knows what is committed, and the rules in its user's settings."""
        names = self._list(self.root, "--ignored", "--exclude-standard", *kinds)
        return {self.root / name for name in names}

    def committed(self) -> dict[Path, str]:
        """The names of all its files, by their real paths if they are no links."""
        return {self.top.resolve() / name: name for name in self._list(self.top, "--cached")}

    def _list(self, folder: Path, *options: str) -> list[str]:
        if not self.is_readable:
            return []
        # git would not look for a repository of another user's, such as one mounted in a container.
        location = [f"--git-dir={self.top / '.git'}", f"--work-tree={self.top}"]
        command = ["git", *location, "-c", "core.fsmonitor=", "ls-files", "-z", *options]
        listed = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        self.is_readable = listed.returncode == 0
        return [os.fsdecode(name) for name in listed.stdout.split(b"\0") if name]


def rules_of(folder: Path, name: str = ".gitignore") -> Rules:
    """The rules in one file of `folder`, if that exists."""
    if not (folder / name).is_file():
        return []
    text = (folder / name).read_text(encoding="utf-8-sig", errors="surrogateescape")
    return [(folder, GitIgnoreSpec.from_lines(text.splitlines()))]


def is_ignored(path: Path, rules: Rules) -> bool:
    """As in git, the rules nearest to the file decide."""
    suffix = "/" if path.is_dir() else ""
    for folder, spec in reversed(rules):
        if path.is_relative_to(folder):
            verdict = spec.check_file(path.relative_to(folder).as_posix() + suffix).include
            if verdict is not None:
                return verdict
    return False
