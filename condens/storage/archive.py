"""The container: a zip of named parts, with a format version and a checksum."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path

from condens.errors import InputError
from condens.storage.migrations import FORMAT
from condens.storage.records import Parts
from condens.storage.replacing import replacing
from condens.version import __version__

MAX_BYTES = 8 * 2**30  # unpacked
MAX_JSON_BYTES = 2**28  # parsed JSON takes many times its own size in memory

HEADER = "condens.json"


def write(path: Path, parts: Parts) -> None:
    """Write beside the target and then rename, so that a failure leaves an old file whole."""
    _check_size(path, {name: len(part) for name, part in parts.items()})
    header = {"format": FORMAT, "written_by": __version__, "sha256": checksum(parts)}
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, part in {HEADER: json.dumps(header).encode(), **parts}.items():
            # A bare ZipInfo has a fixed date, so equal fits give equal files.
            archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, 1)


def read(path: Path) -> tuple[Parts, int]:
    """Return the parts, and the version of their format."""
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_size(path, {each.filename: each.file_size for each in archive.infolist()})
                header = json.loads(_part(archive, HEADER))
                _check_format(path, header["format"], header["written_by"])
                parts = {name: _part(archive, name) for name in archive.namelist()}
                expected = header["sha256"]
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f'"{path}" is not a saved condens fit, or it is truncated or damaged.\n'
                "Copy it again, or write it again with fit.save(path)."
            ) from error
    del parts[HEADER]
    if checksum(parts) != expected:
        raise InputError(
            f'"{path}" was changed after it was saved: its checksum does not match.\n'
            "Use the original file, or write it again with fit.save(path)."
        )
    return parts, header["format"]


def checksum(parts: Parts) -> str:
    digest = hashlib.sha256()
    for name in sorted(parts):
        digest.update(f"{name}\n{len(parts[name])}\n".encode())
        digest.update(parts[name])
    return digest.hexdigest()


# What zipfile and json raise on bytes that are not what they should be.
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    OSError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _part(archive: zipfile.ZipFile, name: str) -> bytes:
    """Unpack no more than the size that the part declares, whatever it really holds."""
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("zipfile cannot bound what other methods unpack")
    with archive.open(entry) as part:
        return part.read(entry.file_size)


def _check_format(path: Path, version: int, writer: str) -> None:
    if version > FORMAT:
        raise InputError(
            f'"{path}" has format {version}, from condens {writer}; this release '
            f"({__version__}) reads formats up to {FORMAT}.\nUpgrade condens."
        )
    if version < 1:
        raise ValueError("there is no such format")


def _check_size(path: Path, sizes: dict[str, int]) -> None:
    text = sum(size for name, size in sizes.items() if name.endswith(".json"))
    for what, size, limit in (
        ("", sum(sizes.values()), MAX_BYTES),
        (" of JSON", text, MAX_JSON_BYTES),
    ):
        if size > limit:
            raise InputError(
                f'"{path}" would unpack to {size:,} bytes{what}, and the limit is {limit:,}.\n'
                "Leave out the rows with fit.save(path, data=False), or fit a smaller model."
            )
