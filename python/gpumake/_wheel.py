"""Writes a wheel."""

import base64
import csv
import hashlib
import importlib.metadata
import io
import stat
import sysconfig
import time
import zipfile
from pathlib import Path

from packaging.tags import Tag, sys_tags

from . import _archive
from ._project import Project

# The earliest time that a zip file can hold.
ZIP_EPOCH = (1980, 1, 1, 0, 0, 0)


class Wheel:
    def __init__(self, project: Project, stable_abi: str | None) -> None:
        self.project = project
        self.tag = _tag(stable_abi)
        self.entries: dict[Path, Path | bytes] = {}

    def add_file(self, name: Path, file: Path) -> None:
        self.entries[name] = file

    def add_text(self, name: Path, text: str) -> None:
        self.entries[name] = text.encode()

    def write(self, folder: Path) -> str:
        """Writes it into `folder`, and gives its file's name."""
        info = Path(f"{self.project.stem}.dist-info")
        self._add_metadata(info)
        file_name = f"{self.project.stem}-{self.tag}.whl"
        record = io.StringIO()
        rows = csv.writer(record, lineterminator="\n")
        folder.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / file_name, "w") as archive:
            for name, entry in self.entries.items():
                file, data = (
                    (entry, entry.read_bytes()) if isinstance(entry, Path) else (None, entry)
                )
                archive.writestr(_header(name, file), data)
                digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=")
                rows.writerow([name.as_posix(), f"sha256={digest.decode()}", len(data)])
            rows.writerow([(info / "RECORD").as_posix(), "", ""])
            archive.writestr(_header(info / "RECORD", None), record.getvalue())
        return file_name

    def _add_metadata(self, info: Path) -> None:
        metadata = self.project.metadata
        for file in metadata.license_files or []:
            self.add_file(info / "licenses" / file, self.project.root / file)
        groups = {
            "console_scripts": metadata.scripts,
            "gui_scripts": metadata.gui_scripts,
            **metadata.entrypoints,
        }
        sections = [
            f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in points.items())
            for group, points in groups.items()
            if points
        ]
        if sections:
            self.add_text(info / "entry_points.txt", "\n".join(sections))
        self.entries[info / "METADATA"] = bytes(metadata.as_rfc822())
        self.add_text(
            info / "WHEEL",
            "Wheel-Version: 1.0\n"
            f"Generator: gpumake {importlib.metadata.version('gpumake')}\n"
            "Root-Is-Purelib: false\n"
            f"Tag: {self.tag}\n",
        )


def _tag(stable_abi: str | None) -> Tag:
    """The platform is this machine's. Only auditwheel can tell which manylinux a wheel fits."""
    platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
    if stable_abi:
        return Tag("cp" + stable_abi.replace(".", ""), "abi3", platform)
    own = next(iter(sys_tags()))
    return Tag(own.interpreter, own.abi, platform)


def _header(name: Path, file: Path | None) -> zipfile.ZipInfo:
    date = max(time.gmtime(_archive.timestamp())[:6], ZIP_EPOCH)
    header = zipfile.ZipInfo(name.as_posix(), date)
    header.external_attr = (stat.S_IFREG | _archive.mode(file)) << 16
    header.compress_type = zipfile.ZIP_DEFLATED
    return header
