"""How much the reader takes on. Anything larger is refused before it is interpreted."""

from xlverify.text import say
from xlverify.text.errors import InputError

MEGABYTE = 1_000_000
MAX_FILE_BYTES = 200 * MEGABYTE
MAX_UNPACKED_BYTES = 600 * MEGABYTE
MAX_ROWS = 200_000
MAX_COLUMNS = 2_000

# Titles, the header and notes count as rows until the table has been found among them.
MAX_FILE_ROWS = MAX_ROWS + 1_000


def check_shape(source: str, rows: int, columns: int, row_limit: int = MAX_ROWS) -> None:
    if rows > row_limit:
        raise InputError(say("data.too_many_rows", source=source, limit=MAX_ROWS))
    if columns > MAX_COLUMNS:
        raise InputError(say("data.too_many_columns", source=source, count=columns, limit=MAX_COLUMNS))
