"""Each package imports only from those before it."""

import re
from pathlib import Path

import xlverify

SOURCE = Path(xlverify.__file__).parent
TABLE = (SOURCE.parent / "docs/architecture.md").read_text(encoding="utf-8")
ORDER = ["version", *re.findall(r"^\| `(\w+)/` \|", TABLE, re.M)]


def test_the_manual_lists_every_package():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} == set(ORDER[1:])
    assert {path.stem for path in SOURCE.glob("*.py")} == {"__init__", "__main__", "version"}


def test_no_package_imports_a_later_one():
    for path in SOURCE.glob("*/**/*.py"):
        own = path.relative_to(SOURCE).parts[0]
        used = re.findall(
            r"(?:from xlverify\.|from xlverify import |[\"']xlverify\.(?!templates))(\w+)",
            path.read_text("utf-8"),
        )
        assert [each for each in used if ORDER.index(each) > ORDER.index(own)] == [], path
