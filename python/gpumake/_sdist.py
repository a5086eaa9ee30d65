"""Writes a source distribution."""

import gzip
import io
import os
import shutil
import tarfile
import tempfile
from pathlib import Path

from . import _archive, _globs, _program
from ._errors import BuildError
from ._project import Project, read_toml


def write(project: Project, folder: Path) -> str:
    """Writes it into `folder`, and gives its file's name."""
    metadata = project.metadata
    if "dependencies" in metadata.dynamic:
        metadata.dynamic_metadata.append("Requires-Dist")
    archive_path = folder.absolute() / f"{project.stem}.tar.gz"
    # These are needed even where a .gitignore names them.
    needed = ["pyproject.toml", "gpumake.toml", "gpumake.lock", "tuning.toml"]
    named = [*(metadata.license_files or []), metadata.readme and metadata.readme.file]
    needed_files = filter(Path.is_file, (project.root / it for it in [*needed, *named] if it))
    files = sorted({*project.files.below(project.root), *needed_files} - {archive_path})
    _check_completeness(project, files)

    folder.mkdir(parents=True, exist_ok=True)
    with (
        gzip.GzipFile(archive_path, "wb", mtime=_archive.timestamp()) as stream,
        tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):

        def add(name: Path, data: bytes, file: Path | None) -> None:
            header = tarfile.TarInfo(f"{project.stem}/{name.as_posix()}")
            header.size, header.mtime = len(data), _archive.timestamp()
            header.mode = _archive.mode(file)
            archive.addfile(header, io.BytesIO(data))

        add(Path("PKG-INFO"), bytes(metadata.as_rfc822()), None)
        for file in files:
            add(file.relative_to(project.root), file.read_bytes(), file)
    return archive_path.name


def _check_completeness(project: Project, files: list[Path]) -> None:
    """Refuses `files` if the manifest names another, such as one outside the project."""
    root = project.root
    with tempfile.TemporaryDirectory() as temporary:
        copy = Path(temporary) / "project"
        for file in files:
            copied = copy / file.relative_to(root)
            copied.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copied)
        mistake = _program.mistake(copy)
    if mistake and not _program.mistake(root):
        raise BuildError(
            f"the source distribution could not be built from its own files:\n{mistake}",
            "move what it lacks into the project, or list it in `include` of [tool.gpumake]",
        )
    manifests = (it for it in files if it.name == "gpumake.toml")
    matches = (_globs.manifest_matches(it.parent, read_toml(it)) for it in manifests)
    matched = {Path(os.path.normpath(file)) for each in matches for file in each}
    if lacking := set(filter(project.files.is_source, matched - set(files))):
        raise BuildError(
            f"the source distribution would lack {min(lacking)}, "
            "which a glob of the manifest matches",
            "list it in `include` or `exclude` of [tool.gpumake], or change the glob",
        )
