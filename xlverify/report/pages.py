"""Render results as HTML and Markdown. The templates only arrange what they are given."""

import base64
import re
from functools import cache
from typing import Any
from urllib.parse import quote

import jinja2
import numpy
import openpyxl
from latex2mathml.converter import convert
from markupsafe import Markup

from xlverify.checks.verification import Verification
from xlverify.report import listings
from xlverify.text import language, say
from xlverify.text.figures import figure
from xlverify.version import VERSION

MARKS = {"verified": "✓", "mismatch": "✗", "unreliable": "!", "unchecked": "?"}

_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]<>|$&~#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")


def _markdown_text(value: object) -> str:
    if isinstance(value, Markup):
        return value
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(str(value).split()))


def _markdown_code(text: str) -> Markup:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return Markup(f"{fence}\n{text}\n{fence}")


@cache
def _mathml(latex: str) -> Markup:
    return Markup(convert(latex, display="block").replace(' xmlns="http://www.w3.org/1998/Math/MathML"', ""))


def _data_url(picture: bytes) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(picture).decode()


@cache
def _environment(is_html: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("xlverify.templates", "."),
        autoescape=is_html,
        finalize=None if is_html else _markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    environment.filters |= {
        "figure": figure,
        "mathml": _mathml,
        "code": _markdown_code,
        "data_url": _data_url,
    }
    environment.filters["link"] = lambda name: Markup(quote(str(name), errors="surrogateescape"))
    versions = f"xlverify {VERSION}, numpy {numpy.__version__}, openpyxl {openpyxl.__version__}"
    environment.globals |= {"say": say, "language": language, "marks": MARKS, "versions": versions}
    environment.globals["listings"] = listings
    return environment


def template(name: str) -> jinja2.Template:
    return _environment(".md" not in name).get_template(name)


def render(name: str, **context: Any) -> bytes:
    return template(name).render(context).encode(errors="replace")


def warm_up(verification: Verification) -> None:
    """The slow part of rendering that needs no pictures."""
    for name in ("page.html.j2", "parts.html.j2", "report.html.j2", "report.md.j2", "style.css"):
        template(name)
    for step in verification.steps:
        for latex in step.mathematics:
            _mathml(latex)
