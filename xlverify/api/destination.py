"""Write a workbook and its reports together, and never over anything that someone would miss.

The last line of an HTML page lists digests of the options and of each file written with it. A set
of files is replaced only by the same options, and only while every file is still on that list.
"""

import contextlib
import hashlib
import itertools
import re
import shutil
import time
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path

from xlverify.text import reason_for, say
from xlverify.text.errors import InputError

_SEAL = re.compile(rb"<!-- xlverify ([0-9a-f ]+) -->\n\Z")
_LEFT_BY_FILE_MANAGERS = (".DS_Store", "Thumbs.db", "desktop.ini")
_ABANDONED_AFTER_SECONDS = 6 * 3600


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


class Destination:
    """A page, and its companions: files or folders whose names are the same stem and an ending."""

    def __init__(self, folder: Path, stem: str, options: str, endings: Sequence[str]) -> None:
        self.folder, self.stem = folder, stem
        self._options = digest(options.encode(errors="backslashreplace"))
        self.html = self.path(".html")
        # Files are made here and then moved into place. While it exists, the name is taken.
        self.scratch = folder / f".{stem}.tmp"
        self._paths = [*map(self.path, endings), self.html]

    def path(self, ending: str) -> Path:
        return self.folder / f"{self.stem}{ending}"

    def staged(self, path: Path) -> Path:
        return self.scratch / path.relative_to(self.folder)

    def write(self, path: Path, content: bytes) -> None:
        self.staged(path).parent.mkdir(exist_ok=True)
        self.staged(path).write_bytes(content)

    def is_replaceable(self) -> bool:
        existing = _files(self._paths)
        if not existing:
            return True
        try:
            page = self.html.read_bytes()
            seal = _SEAL.search(page)
            digests = {
                digest(page[: seal.start()] if seal and path == self.html else path.read_bytes())
                for path in existing
            }
        except OSError:
            return False
        return seal is not None and {self._options, *digests} <= set(seal[1].decode().split())

    def refuse_if_open(self) -> None:
        for path in self._paths:
            locks = (f"~${path.name}", f"~${path.name[2:]}", f".~lock.{path.name}#")
            if path.exists() and any(path.with_name(lock).exists() for lock in locks):
                raise InputError(say("files.locked", file=path))

    def publish(self) -> None:
        staged = [self.staged(path) for path in self._paths]
        digests = [self._options, *(digest(path.read_bytes()) for path in _files(staged))]
        with self.staged(self.html).open("ab") as page:
            page.write(f"<!-- xlverify {' '.join(digests)} -->\n".encode())
        if not self.is_replaceable():
            raise InputError(say("files.changed_meanwhile", file=self.html.with_suffix("")))
        for source, path in zip(staged, self._paths, strict=True):
            try:
                if path.is_dir():
                    path.replace(self.scratch / "replaced")
                if source.exists():
                    source.replace(path)
            except PermissionError:
                raise InputError(say("files.locked", file=path)) from None


def _files(paths: list[Path]) -> list[Path]:
    return [
        file
        for path in paths
        for file in (
            sorted(path.iterdir())
            if path.is_dir() and path.name.endswith(("-plots", "-feedback"))
            else [path]
        )
        if file.exists() and file.name not in _LEFT_BY_FILE_MANAGERS
    ]


@contextlib.contextmanager
def claim(folder: Path, stem: str, options: str, endings: Sequence[str] = ()) -> Iterator[Destination]:
    """The first of stem, stem-2, stem-3, … that is free. Its staged files are published on success."""
    with writing_in(folder):
        for number in itertools.count(1):
            destination = Destination(folder, stem if number == 1 else f"{stem}-{number}", options, endings)
            if destination.is_replaceable() and _reserve(destination.scratch):
                break
        try:
            destination.refuse_if_open()
            yield destination
            destination.publish()
        finally:
            shutil.rmtree(destination.scratch, ignore_errors=True)


@contextlib.contextmanager
def writing_in(folder: Path) -> Iterator[None]:
    """Make a folder, give a failure to write a plain message, and leave no new folder empty."""
    made = []
    try:
        made = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise InputError(say("files.cannot_write", folder=folder, reason=reason_for(error))) from None
    finally:
        for path in made:
            with contextlib.suppress(OSError):
                path.rmdir()


@contextlib.contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """On Windows, a file that was made in one of tempfile's folders stays readable by its owner alone."""
    scratch = folder / f".{uuid.uuid4().hex[:12]}.tmp"
    with writing_in(folder):
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _reserve(scratch: Path) -> bool:
    with contextlib.suppress(OSError):
        if time.time() - scratch.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            shutil.rmtree(scratch)
    try:
        scratch.mkdir(parents=True)
    except FileExistsError:
        return False
    return True
