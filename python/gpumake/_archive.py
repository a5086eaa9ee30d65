"""What wheels and source distributions share: the same files give the same bytes."""

import os
from pathlib import Path

# 2020-01-01. A zip file cannot hold a date before 1980.
FIXED_TIME = 1_577_836_800


def timestamp() -> int:
    return int(os.environ.get("SOURCE_DATE_EPOCH") or FIXED_TIME)


def mode(file: Path | None) -> int:
    """The permissions of an entry, which keep only whether `file` can be run."""
    return 0o755 if file and file.stat().st_mode & 0o100 else 0o644
