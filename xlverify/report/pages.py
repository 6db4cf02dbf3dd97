"""Render results as HTML and Markdown. The templates only arrange what they are given."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from html import escape
from typing import Any
from urllib.parse import quote

import jinja2
import numpy
import openpyxl
from latex2mathml.converter import convert
from markupsafe import Markup

from xlverify.api.destination import Destination
from xlverify.api.pictures import start_drawing
from xlverify.checks.exhibits import Exhibit
from xlverify.checks.verification import Verification
from xlverify.report import listings
from xlverify.text import language, say
from xlverify.text.figures import figure
from xlverify.version import VERSION

# What a report writes beside its page.
COMPANIONS = (".md", "-plots")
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


def write_reports(
    verification: Verification, destination: Destination, workbook_link: str | None
) -> Verification:
    wait_for_pictures = start_drawing(verification.plots)
    # Done now, while another process may be drawing.
    for name in ("page.html.j2", "parts.html.j2", "report.html.j2", "report.md.j2", "style.css"):
        template(name)
    for step in verification.steps:
        for latex in step.mathematics:
            _mathml(latex)
    pictures = wait_for_pictures()

    context = {"result": verification, "workbook_link": workbook_link, "pictures": pictures}
    destination.staged(destination.html).write_bytes(render("report.html.j2", **context))
    markdown = render("report.md.j2", folder=destination.path("-plots").name, **context)
    destination.staged(destination.path(".md")).write_bytes(markdown)
    _write_pictures(pictures, destination)
    return replace(verification, html=destination.html, markdown=destination.path(".md"))


def _write_pictures(pictures: Mapping[str, bytes], destination: Destination) -> None:
    folder = destination.staged(destination.path("-plots"))
    for name, picture in pictures.items():
        folder.mkdir(exist_ok=True)
        (folder / f"{name}.svg").write_bytes(picture)


def write_page(destination: Destination, title: str, exhibits: Sequence[Exhibit]) -> None:
    pictures = start_drawing([plot for exhibit in exhibits for plot in exhibit.plots])()
    page = render("exhibits.html.j2", title=title, exhibits=exhibits, pictures=pictures)
    destination.staged(destination.html).write_bytes(page)


def notebook_view(verification: Verification) -> str:
    """The whole report in a frame, so that its style stays out of the notebook's."""
    pictures = start_drawing(verification.plots)()
    page = render("report.html.j2", result=verification, workbook_link=None, pictures=pictures).decode()
    return f'<iframe srcdoc="{escape(page)}" style="width:100%;height:640px;border:0" sandbox></iframe>'
