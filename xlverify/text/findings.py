"""Verdicts, and the findings that lead to them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Verdict = Literal["verified", "unchecked", "unreliable", "mismatch"]

FROM_BEST_TO_WORST: tuple[Verdict, ...] = ("verified", "unchecked", "unreliable", "mismatch")
EXIT_CODES: dict[Verdict, int] = {"verified": 0, "mismatch": 1, "unreliable": 1, "unchecked": 3}


@dataclass(frozen=True)
class Finding:
    code: str
    message: str
    # The best verdict that a workbook with this finding can get. A mere remark allows "verified".
    verdict: Verdict = "verified"
    sheet: str | None = None
    range: str | None = None
    step: str | None = None

    def as_json(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in ("code", "sheet", "range", "step", "message")}


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=FROM_BEST_TO_WORST.index, default="verified")
