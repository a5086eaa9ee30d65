"""A change that a person makes to a source file."""

from dataclasses import dataclass

from bench.process import BenchError


@dataclass(frozen=True)
class Edit:
    """A change to one file, with a new text for every revision."""

    file: str
    old: str  # Empty for the top of the file.
    new: (
        str  # `{revision}` is 1, 2, ...; `{lines}` is that many lines of comment; `{old}` is `old`.
    )

    def apply(self, text: str, revision: int) -> str:
        if self.old not in text:
            raise BenchError(f"{self.file} has no {self.old!r} to edit")
        new = self.new.format(revision=revision, lines="// An edit.\n" * revision, old=self.old)
        return text.replace(self.old, new, 1)
