"""Write reports. matplotlib takes longer to import than a small workbook takes to build and check,
so the command line has a second process import it in the meantime."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace

from xlverify.api.destination import Destination
from xlverify.api.workers import WorkerLost, ready_worker, resolve
from xlverify.checks.exhibits import Plot
from xlverify.checks.verification import Verification
from xlverify.report.pages import render, warm_up

# What a report writes beside its page.
COMPANIONS = (".md", "-plots")
_DRAW = "xlverify.report.plots:draw_all"


def start_drawing(plots: Sequence[Plot]) -> Callable[[], dict[str, bytes]]:
    """Returns a function that waits for the SVG of each plot, by name."""
    painter = ready_worker()
    if painter:
        painter.start(_DRAW, plots)

    def finish() -> dict[str, bytes]:
        pictures = None
        with contextlib.suppress(WorkerLost):
            pictures = painter.result() if painter else None
        if pictures is None:
            pictures = resolve(_DRAW)(plots) if plots else []
        return {plot.name: picture for plot, picture in zip(plots, pictures, strict=True)}

    return finish


def write_reports(
    verification: Verification, destination: Destination, workbook_link: str | None
) -> Verification:
    wait_for_pictures = start_drawing(verification.plots)
    warm_up(verification)
    pictures, folder = wait_for_pictures(), destination.path("-plots")
    context = {"result": verification, "workbook_link": workbook_link, "pictures": pictures}
    destination.write(destination.html, render("report.html.j2", **context))
    destination.write(destination.path(".md"), render("report.md.j2", folder=folder.name, **context))
    for name, picture in pictures.items():
        destination.write(folder / f"{name}.svg", picture)
    return replace(verification, html=destination.html, markdown=destination.path(".md"))
