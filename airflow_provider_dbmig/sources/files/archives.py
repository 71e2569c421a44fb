"""The files in a file. Each is read as a stream and never written out, so none can escape."""

import bz2
import gzip
import hashlib
import io
import lzma
import posixpath
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ...model.errors import DbmigError
from ...model.files import FileFormat
from ...model.names import digest
from ...serialization.digests import hash_values

_ZIP = b"PK\x03\x04", b"PK\x05\x06"
_UNPACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip.open}
_UNPACKERS[b"\xfd7zXZ"] = lambda stream: _Streams(stream, lzma.LZMADecompressor)
_UNPACKERS |= {
    b"BZh%d%s" % (n, mark): lambda stream: _Streams(stream, bz2.BZ2Decompressor)
    for n in range(1, 10)
    for mark in (b"1AY", b"\x17rE")
}
_UNPACKERS |= {
    mark: lambda stream: _Streams(stream, zstd.ZstdDecompressor)
    for mark in (b"\x28\xb5\x2f\xfd", b"P*M\x18")  # pzstd starts with a frame to skip
}
_DAMAGE = (
    *(EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError),
    *(zipfile.BadZipFile, tarfile.TarError),
    *(UnicodeDecodeError, NotImplementedError),  # what zipfile makes of a damaged name or version
)
_ANY_RATIO_BYTES = 16 << 20  # a small file of one repeated line packs very well
_DEPTH = 3
_GUESSED_RATIO = 4
_HASHED_BYTES = 64 << 10  # of a member's start, as 32 bits alone could collide
SUFFIXES = (".zip", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".tar")


@dataclass(frozen=True)
class Package:
    path: Path
    form: FileFormat

    @property
    def packed(self) -> bool:
        with self._open() as file:
            return _kind(file.peek(512)) is not None

    def identity(self) -> tuple[str, int]:
        """A digest of the content, and about how many bytes that is."""
        with self._open() as file:
            if not file.peek(4).startswith(_ZIP):
                size = self.path.stat().st_size * (_GUESSED_RATIO if self.packed else 1)
                return hashlib.file_digest(file, "sha256").hexdigest(), size
            with _intact(), zipfile.ZipFile(file) as archive:
                listed = [(i.filename, i.file_size, i.CRC) for i in archive.infolist()]
        size = sum(size for _, size, _ in listed)
        self._check(size)
        return hash_values(sorted(listed), 64), size

    def compute_content_digest(self) -> str:
        """A digest of the members' bytes that ignores their names, their times and the compression.

        It is built on each member's size and CRC-32, which a zip has without being unpacked.
        """
        listed: dict[str, tuple[int, int]] = {}
        with self._open() as file, _intact():
            if file.peek(4).startswith(_ZIP):
                with zipfile.ZipFile(file) as archive:
                    listed = {i.filename: (i.file_size, i.CRC) for i in archive.infolist()}
        checksums = []
        for name, stream in self.members():
            head = stream.read(_HASHED_BYTES)
            size, crc = len(head), zlib.crc32(head)
            while name not in listed and (data := stream.read(1 << 20)):
                size, crc = size + len(data), zlib.crc32(data, crc)
            checksums.append((digest(head, 32), *listed.get(name, (size, crc))))
        return hash_values(sorted(checksums), 32)

    def members(self) -> Iterator[tuple[str, IO[bytes]]]:
        """Each has to be read before the next is asked for. A file that is no archive has no name."""
        found, total = set[str](), [0]
        with self._open() as file, _intact():
            if self.path.suffix.lower() in SUFFIXES and not _kind(file.peek(512)):
                raise DbmigError(f"it is not the {self.path.suffix} archive that its name says")
            for name, stream in self._unpack("", file, total, _DEPTH):
                if (path := posixpath.normpath(name)) in found:
                    raise DbmigError(f"the archive holds {name} twice")
                found.add(path)
                yield name, stream
        if not found:
            raise DbmigError(
                f"the archive holds no file that matches members ({self.form.members})"
            )

    def _unpack(
        self, name: str, stream: Any, total: list[int], depth: int
    ) -> Iterator[tuple[str, IO[bytes]]]:
        kind = _kind(stream.peek(512))
        if kind is None:
            yield name, stream
            return
        if not depth or (kind == "zip" and depth < _DEPTH):
            raise DbmigError(f"{name or 'its content'} is itself an archive; unpack that first")

        def inner(name: str, raw: Any) -> Iterator[tuple[str, IO[bytes]]]:
            counted = io.BufferedReader(_Counted(raw, self, total, counts=kind != "tar"))
            return self._unpack(name, counted, total, depth - 1)

        if kind == "zip":
            with zipfile.ZipFile(stream) as archive:
                if "[Content_Types].xml" in archive.namelist():
                    raise DbmigError("it is a spreadsheet; save it as CSV")
                for info in archive.infolist():
                    if not info.is_dir() and self._wanted(info.filename):
                        yield from inner(info.filename, _opened(archive, info))
        elif kind == "tar":
            with tarfile.open(fileobj=stream, mode="r|", tarinfo=_WholeHeader) as tar:
                for entry in tar:
                    if not entry.isdir() and self._wanted(entry.name):
                        if not entry.isfile() or entry.issparse():
                            raise DbmigError(f"its member {entry.name} is not a plain file")
                        yield from inner(entry.name, tar.extractfile(entry))
                # The checksum of what it is packed in comes last.
                while rest := tar.fileobj.read(1 << 16):
                    if rest.strip(b"\0"):
                        raise tarfile.ReadError("more follows its end")
        else:
            yield from inner(name, kind(stream))

    def _wanted(self, name: str) -> bool:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts:
            raise DbmigError(f"its member {name} lies outside the archive's folder")
        litter = any(part[0] == "." or part in ("__MACOSX", "Thumbs.db") for part in path.parts)
        return not litter and any(fnmatchcase(n, self.form.members) for n in (name, path.name))

    def _check(self, unpacked: int) -> None:
        form = self.form
        if unpacked > form.max_gigabytes * 1e9:
            raise DbmigError(f"it unpacks to more than max_gigabytes ({form.max_gigabytes:g})")
        if unpacked > max(form.max_ratio * self.path.stat().st_size, _ANY_RATIO_BYTES):
            raise DbmigError(
                f"it unpacks to more than max_ratio ({form.max_ratio:g}) times its size"
            )

    def _open(self) -> io.BufferedReader:
        try:
            if self.path.exists() and not self.path.is_file():
                raise DbmigError("it is not a plain file, which can be read twice")
            return self.path.open("rb")
        except OSError as error:
            raise DbmigError(f"it cannot be read: {error.strerror}") from None


class _Counted(io.RawIOBase):
    def __init__(self, stream: IO[bytes], package: Package, total: list[int], counts: bool) -> None:
        self._stream, self._package, self._total, self._counts = stream, package, total, counts

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _intact():
            data = self._stream.read(len(buffer))
        self._total[0] += len(data) * self._counts
        self._package._check(self._total[0])
        buffer[: len(data)] = data
        return len(data)


class _Streams:
    """Packed streams in a row. Python's own readers take a damaged later one for padding."""

    def __init__(self, packed: IO[bytes], decompressor: Any) -> None:
        self._packed, self._next, self._current = packed, decompressor, decompressor()

    def read(self, size: int) -> bytes:
        while True:
            data = b""
            if self._current.eof:
                if not (data := self._current.unused_data or self._packed.read(1 << 16)):
                    return b""
                self._current = self._next()
            elif self._current.needs_input and not (data := self._packed.read(1 << 16)):
                raise EOFError("its end is missing")
            if unpacked := self._current.decompress(data, size):
                return bytes(unpacked)


class _WholeHeader(tarfile.TarInfo):
    """tarfile takes an archive that is cut or damaged at a header for one that has ended."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> _WholeHeader:
        try:
            return super().fromtarfile(tar)
        except tarfile.EOFHeaderError:  # type: ignore[attr-defined]
            raise  # a block of zeros, which is the true end
        except tarfile.HeaderError as error:
            raise EOFError(error) from None


def _kind(head: bytes) -> Any:
    if head.startswith(_ZIP):
        return "zip"
    if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]:
        return "tar"
    return next((opener for mark, opener in _UNPACKERS.items() if head.startswith(mark)), None)


def _opened(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    try:
        return archive.open(info)
    except RuntimeError, NotImplementedError:
        what = "is encrypted" if info.flag_bits & 1 else "is packed by a method that Python lacks"
        raise DbmigError(f"its member {info.filename} {what}") from None


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DbmigError(f"the archive is cut short or damaged ({error})") from None
