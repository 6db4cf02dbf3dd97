"""The ways in which programs spell an xlsx file, turned into the one that every engine reads."""

import re
from collections.abc import Callable

_MAIN = b"http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_STRICT = b"http://purl.oclc.org/ooxml/"
_STRICT_NAMESPACE = re.compile(rb'(?<==")' + re.escape(_STRICT) + rb"(\w+)/([^\"]+)")
_PREFIX = re.compile(rb'xmlns:(\w+)="' + re.escape(_MAIN) + b'"')
# Namespaces are declared on the root element, which begins within this many bytes.
_HEAD = 4000
_SPILL = re.compile(r"(?:_xlfn\.)?ANCHORARRAY\(((?:'(?:[^']|'')+'!)?[^()]+)\)")
_SINGLE = re.compile(r"_xlfn\.SINGLE\(([^()]+)\)")
_FROM_SHEETS = re.compile(r'=IFERROR\(__xludf\.DUMMYFUNCTION\("((?:[^"]|""|"&")*)"\),.*\)', re.S)


def transitional(xml: bytes) -> bytes:
    """Without Strict Open XML's namespaces, and without a prefix on each tag, as HanCell writes."""
    if _STRICT in xml[:_HEAD]:
        xml = _STRICT_NAMESPACE.sub(_transitional_namespace, xml).replace(b' conformance="strict"', b"")
    prefix = _PREFIX.search(xml, 0, _HEAD)
    if prefix and b"<%s:" % prefix[1] in xml[:_HEAD] and b'xmlns="' not in xml[:_HEAD]:
        xml = xml.replace(b"<%s:" % prefix[1], b"<").replace(b"</%s:" % prefix[1], b"</")
        xml = xml.replace(prefix[0], b'xmlns="%s" %s' % (_MAIN, prefix[0]), 1)
    return xml


def _transitional_namespace(strict: re.Match[bytes]) -> bytes:
    rest = strict[2].replace(b"Properties", b"-properties")
    return b"http://schemas.openxmlformats.org/%s/2006/%s" % (strict[1], rest)


def without_modules(workbook: bytes) -> bytes:
    """An old workbook lists its modules of macros as sheets that have no part."""
    sheets = re.findall(rb"<sheet\s[^>]*>", workbook)
    modules = [at for at, sheet in enumerate(sheets) if b':id=""' in sheet]
    for at in modules:
        workbook = workbook.replace(sheets[at], b"")

    def renumbered(owner: re.Match[bytes]) -> bytes:
        return b"%d" % (int(owner[0]) - sum(at < int(owner[0]) for at in modules))

    return re.sub(rb'(?<=localSheetId=")\d+', renumbered, workbook)


def with_spills_as(formula: str, written: Callable[[str], str]) -> str:
    """Excel 365 stores D14# as ANCHORARRAY(D14). `written` is given D14, and says what takes its place."""
    return _SPILL.sub(lambda spill: written(spill[1]), formula)


def as_typed(formula: str) -> str:
    """A stored formula as its author sees it."""
    if kept := _FROM_SHEETS.fullmatch(formula):
        # Google Sheets exports a function that Excel lacks as text, beside its last result.
        return "=" + kept[1].replace('"&"', "").replace('""', '"')
    formula = _SINGLE.sub(r"@\1", with_spills_as(formula, lambda anchor: f"{anchor}#"))
    return re.sub(r"_xl(?:fn|ws|pm|eta)\.", "", formula)
