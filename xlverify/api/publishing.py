"""Put an assignment into its folder, without ever changing a file that was given out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from xlverify.api.destination import digest, writing_in
from xlverify.classroom import manifest
from xlverify.classroom.roster import Student
from xlverify.design.observations import Observations
from xlverify.design.recipe import Recipe
from xlverify.text import language, say
from xlverify.text.errors import InputError


def earlier_assignment(folder: Path, identity: str, names: Sequence[str]) -> manifest.Manifest | None:
    """The same assignment may be written again, as for a late student, but never over other work."""
    with writing_in(folder):
        earlier = manifest.Manifest.read(folder) if (folder / manifest.NAME).exists() else None
        if earlier and earlier.identity != identity:
            raise InputError(say("classroom.other_assignment", folder=folder))
        for name in names:
            path = folder / name
            if path.exists() and not (earlier and earlier.files.get(name) == digest(path.read_bytes())):
                raise InputError(say("classroom.edited_file", file=path))
    return earlier


def manifest_for(
    identity: str,
    recipe: Recipe,
    students: Sequence[Student],
    tables: Sequence[Observations],
    earlier: manifest.Manifest | None,
) -> manifest.Manifest:
    entries = {
        student.id: {"name": student.name, "X": table.X.tolist(), "y": table.y.tolist()}
        for student, table in zip(students, tables, strict=True)
    }
    # Whoever was given a handout before stays in the class.
    kept, files = (earlier.students, earlier.files) if earlier else ({}, {})
    is_whole_class = entries.keys() >= kept.keys()
    roster = list(entries if is_whole_class else {**kept, **entries})
    return manifest.Manifest(identity, language(), recipe.as_json(), roster, {**kept, **entries}, files)


def publish(folder: Path, scratch: Path, names: Sequence[str], record: manifest.Manifest) -> None:
    """Files that are already there stay as they are, so a handout that was given out never changes."""
    new = [name for name in names if not (folder / name).exists()]
    files = {**record.files, **{name: digest((scratch / name).read_bytes()) for name in new}}
    (scratch / manifest.NAME).write_bytes(replace(record, files=files).as_bytes())
    for name in [manifest.NAME, *new]:
        (folder / name).parent.mkdir(exist_ok=True)
        (scratch / name).replace(folder / name)
