"""The zip around a saved fit: written whole or not at all, and measured before it is inflated."""

import io
import json
import math
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from resamplr.core.arrays import Array
from resamplr.core.checks import shown
from resamplr.core.errors import ArgumentError, StorageError
from resamplr.core.limits import check_limit

Json: TypeAlias = Any
FilePath: TypeAlias = str | os.PathLike[str]

MANIFEST, VALUES = "manifest.json", "values.json"

_RATIO, _ANY_RATIO_UP_TO = 100, 1 << 24
_MANIFEST_BYTES = 1 << 20
_JSON_SWELLS = 16  # how many times its own size JSON may take once it is parsed
_NOT_BRACKETS = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[^"\[\]{}]++', re.DOTALL)


class Damaged(Exception):
    """A file is not what `save` writes. The text says how."""


def check_path(path: object) -> Path:
    """The path that a user gave."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ArgumentError(f"`path` must be the name of a file, not {shown(path)}.")
    return Path(path).expanduser()


def check_target(path: object) -> Path:
    """A path that a file can be written to. A link stands for the file that it points at."""
    target = check_path(path).resolve()
    if not target.parent.is_dir():
        raise ArgumentError(f"The folder {str(target.parent)!r} does not exist.\nMake it first.")
    if target.exists() and not target.is_file():
        raise ArgumentError(f"`path` is {str(target)!r}, which is not a file.\nName a file.")
    return target


@contextmanager
def replacing(target: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the place and permissions of `target` only once it is whole."""
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_archive(target: Path, members: Mapping[str, bytes]) -> None:
    """Compress the members, unless they would shrink so far that `load` refused them."""
    size = sum(map(len, members.values()))
    with replacing(target) as file:
        for method in (ZIP_DEFLATED, ZIP_STORED):
            file.seek(0)
            with ZipFile(file, "w") as archive:
                for name, content in members.items():
                    archive.writestr(ZipInfo(name), content, method, compresslevel=3)
            if not _swells(size, file.tell()):
                break


def _swells(size: int, packed: int) -> bool:
    return size > max(_RATIO * packed, _ANY_RATIO_UP_TO)


def check_bytes(size: int) -> None:
    """Refuse a fit that would take more memory than the largest matrix may."""
    check_limit("cells", size // 8, what="The saved fit", fix="Check that it is the right file")


class Archive:
    """An open zip whose members are safe to inflate. Each can be read once."""

    def __init__(self, archive: ZipFile, packed: int) -> None:
        self.archive, infos = archive, archive.infolist()
        self.unread = {info.filename: info for info in infos}
        if MANIFEST not in self.unread or self.unread[MANIFEST].file_size > _MANIFEST_BYTES:
            raise Damaged("it has no manifest of a fit")
        if any(info.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for info in infos):
            raise Damaged("it is compressed in another way")
        size = sum(info.file_size for info in infos)
        check_bytes(size + sum(i.file_size * _JSON_SWELLS for i in infos if i.filename == VALUES))
        if _swells(size, packed):
            raise StorageError(
                f"The file has {packed:,} bytes, but would inflate to {size:,}, which is more "
                f"than {_RATIO} times as many.\nsave() writes no such file: save the fit again."
            )

    def read(self, name: str) -> bytes:
        """A member, of no more than its stated size, and checked against its checksum."""
        if name not in self.unread:
            raise Damaged(f"it lacks the part {shown(name)}")
        info = self.unread.pop(name)
        with self.archive.open(info) as member:
            return member.read(info.file_size + 1)


def write_json(value: Json) -> bytes:
    """Strict JSON, without spaces."""
    return json.dumps(value, allow_nan=False, separators=(",", ":")).encode()


def read_json(content: bytes, deepest: int) -> Json:
    """Parse JSON, if its brackets nest no deeper than this."""
    brackets = np.frombuffer(_NOT_BRACKETS.sub(b"", content), dtype=np.uint8)
    if np.where(np.isin(brackets, list(b"[{")), 1, -1).cumsum().max(initial=0) > deepest:
        raise Damaged("its JSON is nested too deeply")
    return json.loads(content.decode())


def write_array(array: Array) -> bytes:
    """An array of numbers or text in NumPy's format."""
    np.lib.format.write_array(buffer := io.BytesIO(), array, version=(1, 0), allow_pickle=False)
    return buffer.getvalue()


def check_array(content: bytes) -> None:
    """Refuse an array that holds a pickle, or whose shape is not that of its bytes."""
    if np.lib.format.read_magic(buffer := io.BytesIO(content)) != (1, 0):
        raise Damaged("an array is in another format")
    shape, _, dtype = np.lib.format.read_array_header_1_0(buffer)
    if dtype.hasobject:
        raise Damaged("an array holds pickled objects")
    if not dtype.itemsize or math.prod(shape) * dtype.itemsize != len(content) - buffer.tell():
        raise Damaged("an array is not of the size that it states")


def read_array(content: bytes) -> Array:
    """What `write_array` wrote."""
    check_array(content)
    return np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
