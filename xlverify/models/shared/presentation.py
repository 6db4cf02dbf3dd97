"""The workbook's charts and tables as the report shows them, with the engine's numbers."""

import numpy as np

from xlverify.algebra.matrices import Matrix, Values
from xlverify.checks.exhibits import Exhibit, Layer, Listing, Plot
from xlverify.models.shared.frame import Frame
from xlverify.tables.cells import text_of
from xlverify.text import say
from xlverify.text.figures import figure
from xlverify.workbook.blocks import Block
from xlverify.workbook.derivation import Chart, Section


def is_in(values: Values, matrix: Matrix) -> bool:
    """A workbook from another release may lack a block that today's model has."""
    return matrix.name in values and values[matrix.name].shape == matrix.shape


def plot_of(name: str, chart: Chart, values: Values) -> Plot:
    layers = [
        Layer(
            style,
            values[x.matrix.name][x.window].ravel(),
            np.atleast_1d(values[y.matrix.name][y.window].squeeze()),
            label,
        )
        for label, x, y, style in chart.series
        if is_in(values, x.matrix) and is_in(values, y.matrix)
    ]
    return Plot(name, chart.title, chart.x_title, chart.y_title, layers)


def section_listing(section: Section, values: Values, digits: int = 6) -> Listing:
    blocks = [block for block in section.blocks if block.role != "message" and is_in(values, block)]

    def texts(block: Block, row: int) -> list[str]:
        cells = enumerate(values[block.name][row].tolist())
        return [
            text_of(block.levels[at][int(v)]) if at in block.levels and v == v else figure(v, digits)
            for at, v in cells
        ]

    # What follows a colon tells the workbook's reader what to type.
    caption = say(f"sheets.sections.{section.key}").partition(":")[0] if section.key else ""
    if section.rows is None:
        return Listing([], [[block.title, *texts(block, 0)] for block in blocks], caption=caption)
    header = [label for block in blocks for label in block.labels.columns or [block.title]]
    rows = [[label, *(t for b in blocks for t in texts(b, row))] for row, label in enumerate(section.rows)]
    return Listing(["", *header], rows, caption=caption)


def summary_exhibit(frame: Frame, values: Values) -> Exhibit:
    hidden = [frame.headline, frame.coefficients, frame.verdicts]
    if "theta_true" in values:
        hidden.remove(frame.coefficients)
    if not frame.recipe.predictions:
        hidden.append(frame.predictions)
    sections = [section for section in frame.summary.sections if section.blocks and section not in hidden]
    return Exhibit(
        say("report.fit"),
        frame.coefficients.notes,
        [section_listing(section, values, 10) for section in sections],
    )


def residuals_exhibit(values: Values) -> Exhibit:
    fitted, residuals = values["fitted"].ravel(), values["residuals"].ravel()
    zero = Layer("rule", np.zeros(1), np.zeros(1))
    axes = {"fitted": fitted, "order": np.arange(1.0, len(fitted) + 1)}
    plots = [
        Plot(
            f"residuals-{name}",
            say(f"plots.residuals_by_{name}"),
            say(f"plots.{name}"),
            say("plots.residual"),
            [zero, Layer("points", x, residuals)],
        )
        for name, x in axes.items()
    ]
    return Exhibit(say("report.residuals"), [say("report.residuals_note")], plots=plots)
