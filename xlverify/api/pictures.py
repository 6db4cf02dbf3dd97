"""Get plots drawn. matplotlib takes longer to import than a small workbook takes to build and
check, so the command line has a second process import it in the meantime."""

import contextlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xlverify.api.workers import WorkerLost, ready_worker, resolve

if TYPE_CHECKING:
    from xlverify.checks.exhibits import Plot

MODULE = "xlverify.report.plots"


def start_drawing(plots: "Sequence[Plot]") -> Callable[[], dict[str, bytes]]:
    """Returns a function that waits for the SVG of each plot, by name."""
    painter = ready_worker()
    if painter:
        painter.start(f"{MODULE}:draw_all", plots)

    def finish() -> dict[str, bytes]:
        pictures = None
        with contextlib.suppress(WorkerLost):
            pictures = painter.result() if painter else None
        if pictures is None:
            pictures = resolve(f"{MODULE}:draw_all")(plots) if plots else []
        return {plot.name: picture for plot, picture in zip(plots, pictures, strict=True)}

    return finish
