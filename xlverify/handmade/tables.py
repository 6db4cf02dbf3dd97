"""References to Excel tables, such as Sales[price] or Sales[[one]:[price]]."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from xlverify.workbook.area import Area
from xlverify.workbook.package import Package

_COLUMN = r"((?:'.|[^\[\]#@'])+)"
_COLUMNS = re.compile(rf"(?:\[\])?|\[{_COLUMN}\]|\[\[{_COLUMN}\](?::\[{_COLUMN}\])?\]")


class SheetTable(NamedTuple):
    body: Area
    headers: list[str]

    def columns(self, selector: str) -> Area | None:
        """The data under some headers. None for any other selector, such as [#Totals]."""
        match = _COLUMNS.fullmatch(selector)
        wanted = [re.sub("'(.)", r"\1", name).casefold() for name in match.groups() if name] if match else []
        if not match or not set(wanted) <= set(self.headers):
            return None
        places = [self.headers.index(name) for name in wanted] or [0, self.body.width - 1]
        return self.body.part(0, min(places), self.body.height, max(places) - min(places) + 1)


def tables_in(package: Package) -> Iterator[tuple[str, SheetTable]]:
    """Each with its name in lower case."""
    for sheet, part in package.sheet_parts.items():
        folder, file = posixpath.split(part)
        relations = f"{folder}/_rels/{file}.rels"
        for relation in package.tree(relations) if relations in package.part_names else ():
            target = posixpath.normpath(posixpath.join("/", folder, relation.get("Target", ""))).lstrip("/")
            if not (relation.get("Type", "").endswith("/table") and target in package.part_names):
                continue
            table = package.tree(target)
            if whole := Area.parse(table.get("ref", ""), sheet):
                above, below = table.get("headerRowCount") != "0", table.get("totalsRowCount") == "1"
                body = whole.part(above, 0, whole.height - above - below, whole.width)
                headers = [each.get("name", "").casefold() for each in table.iterfind(".//{*}tableColumn")]
                yield table.get("displayName", "").lower(), SheetTable(body, headers)
