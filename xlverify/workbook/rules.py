"""Excel's rules, checked on the written file. Other engines forgive what Excel does not."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping
from html import unescape

from xlverify.workbook.area import Area

LONGEST_FORMULA, LONGEST_QUOTE, LONGEST_SHEET_NAME, LARGEST_INVERSE = 8192, 255, 31, 52

# These take a range in an ordinary formula. Elsewhere a range needs an array formula, or Excel
# inserts @ and gives #VALUE!.
AGGREGATES = frozenset(
    ["AVERAGE", "COUNT", "COUNTA", "INDEX", "MAX", "MIN", "ROWS", "SMALL", "SUM", "SUMPRODUCT", "SUMSQ"]
)
MATRIX_FUNCTIONS = frozenset(["LINEST", "MINVERSE", "MMULT", "ROW", "TRANSPOSE", "_xlfn.MUNIT"])
# All but MUNIT (2013, hence its prefix) are in Excel 2007.
ALLOWED = AGGREGATES.union(
    MATRIX_FUNCTIONS,
    ["ABS", "ATAN", "BETADIST", "COS", "EXP", "IF", "IFERROR", "INT", "NA", "LN", "LOG10"],
    ["NORMSDIST", "NORMSINV", "ROUND", "SIGN", "SIN", "SQRT", "TINV"],
)

_QUOTE = re.compile(r'"(?:[^"]|"")*"')
_TOKEN = re.compile(r"(?:'(?:[^']|'')+'!)?[\w.$!:]+\(?|\S")
_LOOKS_LIKE_A_CELL = re.compile(r"[A-Z]{1,3}\d+|R\d*|C\d*|R\d*C\d*|TRUE|FALSE", re.I)


class RuleError(Exception):
    """xlverify was about to write something that Excel would reject or misread."""


def enforce(workbook: bytes) -> None:
    for violation in violations(workbook):
        raise RuleError(violation)


def violations(workbook: bytes) -> Iterator[str]:
    with zipfile.ZipFile(io.BytesIO(workbook)) as archive:
        book = archive.read("xl/workbook.xml").decode()
        sheets = [
            archive.read(name).decode() for name in archive.namelist() if name.startswith("xl/worksheets/s")
        ]
    for title in map(unescape, re.findall(r'<sheet [^>]*?name="([^"]*)"', book)):
        if len(title) > LONGEST_SHEET_NAME or re.search(r"[\[\]:*?/\\]", title):
            yield f"the sheet name {title} is not allowed"
    names: dict[str, Area | None] = {}
    for name, target in re.findall(r'<definedName name="(?!_xlnm)([^"]*)"[^>]*>([^<]*)', book):
        # IronCalc knows only ASCII names.
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.A) or _LOOKS_LIKE_A_CELL.fullmatch(name):
            yield f"the name {name} is not allowed"
        if name.lower() in names:
            yield f"the name {name} is defined twice, since Excel ignores case"
        names[name.lower()] = Area.parse(unescape(target))
        if names[name.lower()] is None:
            yield f"the name {name} is not a range on a sheet"
    for sheet in sheets:
        merged = set(re.findall(r'<mergeCell ref="(\w+):', sheet))
        for cell in merged.intersection(re.findall(r'<f t="array" ref="(\w+)', sheet)):
            yield f"the merged cell {cell} holds an array formula"
        for details, text in re.findall(r"<f\b([^>]*)>([^<]+)</f>", sheet):
            for problem in _formula_problems(unescape(text), 't="array"' in details, names):
                yield f"={text[:80]}: {problem}"


def _formula_problems(formula: str, is_array: bool, names: Mapping[str, Area | None]) -> Iterator[str]:
    if len(formula) >= LONGEST_FORMULA:
        yield "the formula is too long"
    if any(len(quote) - 2 > LONGEST_QUOTE for quote in _QUOTE.findall(formula)):
        yield "a quoted text is too long"
    tokens, inside = ["", *_TOKEN.findall(_QUOTE.sub("0", formula)), ""], [""]
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token.endswith("("):
            inside.append(token[:-1])
            if inside[-1] and inside[-1] not in ALLOWED:
                yield f"{inside[-1]} is not on the list of functions"
            elif inside[-1] in MATRIX_FUNCTIONS and not is_array:
                yield f"{inside[-1]} needs an array formula"
        elif token == ")":
            inside.pop()
        elif not is_array or inside[-1] == "MINVERSE":
            area = names.get(token.lower()) or (Area.parse(token) if ":" in token else None)
            if area is None or area.shape == (1, 1):
                continue
            is_whole_argument = before[-1:] in ("(", ",") and after in (")", ",")
            if not is_array and not (inside[-1] in AGGREGATES and is_whole_argument):
                yield f"the range {token} needs an array formula"
            if before == "MINVERSE(" and is_whole_argument and area.height > LARGEST_INVERSE:
                yield "the inverse is too large"
