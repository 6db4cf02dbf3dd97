"""The result of grading: a row for each submission, and for each student who handed nothing in."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from xlverify.text import say
from xlverify.text.findings import Finding

# The code of a step that no engine could mark.
REFERRED = "check-by-hand"


@dataclass(frozen=True)
class Grade:
    id: str | None
    name: str
    file: Path | None
    # The file's path from the folder that was graded.
    file_name: str
    status: Literal["graded", "missing", "could-not-check"]
    # Whether each step earned its mark. Empty unless it was graded.
    marks: Mapping[str, bool] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    feedback: Path | None = None

    @property
    def score(self) -> float:
        return sum(self.marks.values()) / len(self.marks) if self.marks else 0.0

    @property
    def notes(self) -> list[Finding]:
        """Findings about the submission, not about one of its steps."""
        return [finding for finding in self.findings if finding.step is None or self.marks.get(finding.step)]

    @property
    def referred(self) -> list[str]:
        """Steps that keep their mark until the teacher has looked at them."""
        return [finding.step for finding in self.findings if finding.code == REFERRED and finding.step]

    def finding_for(self, step: str) -> Finding | None:
        return next((finding for finding in self.findings if finding.step == step), None)

    def as_json(self) -> dict[str, Any]:
        paths = {key: path and str(path) for key, path in (("file", self.file), ("feedback", self.feedback))}
        return (
            vars(self)
            | paths
            | {"score": self.score, "referred": self.referred}
            | {"findings": [finding.as_json() for finding in self.findings]}
        )


@dataclass(frozen=True)
class Gradebook:
    title: str
    # Each step's name and title.
    steps: Mapping[str, str]
    grades: Sequence[Grade]
    csv: Path
    html: Path
    language: str

    @property
    def graded(self) -> list[Grade]:
        return [grade for grade in self.grades if grade.status == "graded"]

    @property
    def mean(self) -> float:
        return sum(grade.score for grade in self.graded) / (len(self.graded) or 1)

    @property
    def summary(self) -> str:
        counts = Counter(grade.status for grade in self.grades)
        others = {"unchecked": counts["could-not-check"], "missing": counts["missing"]}
        return say("classroom.summary", graded=counts["graded"], mean=self.mean, **others)

    @property
    def commonest(self) -> list[tuple[tuple[str, str], int]]:
        """Each (step, mistake) with the number of submissions that have it. Empty steps come last."""
        lost = [
            (each.step, each.code)
            for grade in self.graded
            for each in grade.findings
            if each.step and not grade.marks[each.step]
        ]
        return sorted(Counter(lost).most_common(), key=lambda entry: entry[0][1] == "not-attempted")
