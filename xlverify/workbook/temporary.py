"""Temporary files, and a plain message when there is no room for them."""

import errno
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xlverify.text import reason_for, say
from xlverify.text.errors import InputError


@contextmanager
def writing_temporary_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(say("files.no_temporary", reason=reason_for(error))) from None
    except Exception as error:
        # Where lxml is installed, openpyxl writes through it, and its errors read IO_ENOSPC.
        code = getattr(errno, str(error).removeprefix("IO_"), None)
        if not isinstance(code, int):
            raise
        raise InputError(
            say("files.no_temporary", reason=reason_for(OSError(code, os.strerror(code))))
        ) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with (
        writing_temporary_files(),
        tempfile.TemporaryDirectory(prefix="xlverify-", ignore_cleanup_errors=True) as name,
    ):
        yield Path(name)
