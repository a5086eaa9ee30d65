"""Writes a source distribution."""

import gzip
import io
import tarfile
from pathlib import Path

from . import _archive
from ._errors import BuildError
from ._project import Project


def write(project: Project, folder: Path) -> str:
    """Writes it into `folder`, and gives its file's name."""
    _refuse_outside_dependencies(project)
    metadata = project.metadata
    if "dependencies" in metadata.dynamic:
        metadata.dynamic_metadata.append("Requires-Dist")
    archive_path = folder.absolute() / f"{project.stem}.tar.gz"
    # These are needed even where a .gitignore names them.
    needed = ["pyproject.toml", "gpumake.toml", "gpumake.lock", "tuning.toml"]
    needed_files = filter(Path.is_file, (project.root / name for name in needed))
    files = sorted({*project.files.below(project.root), *needed_files} - {archive_path})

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


def _refuse_outside_dependencies(project: Project) -> None:
    for name, table in project.manifest.get("dependencies", {}).items():
        path = table.get("path") if isinstance(table, dict) else None
        if isinstance(path, str) and Path(path).parts[:1] == ("..",):
            raise BuildError(
                f"a source distribution cannot hold the dependency `{name}`, which is at {path}",
                "link to it from inside the project, or build only a wheel",
            )
