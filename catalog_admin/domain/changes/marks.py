"""What follows from setting a high-water mark by hand."""

from collections.abc import Collection, Iterator, Sequence

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Mark
from catalog_admin.domain.changes.model import MARK_VALUE, Edit
from catalog_admin.domain.volumes.mark_values import is_before
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError


def find_mark(catalog: Catalog, mark_id: object) -> Mark:
    for mark in catalog.marks:
        if mark.id == mark_id:
            return mark
    raise AdminError(f"There is no high-water mark {mark_id}.", "The marks command lists them.")


def mark_consequences(catalog: Catalog, edits: Sequence[Edit]) -> list[str]:
    if len(edits) > 1:
        return [f"The next loads will take the rows that are newer than these {len(edits):,} marks."]
    return [_consequence(catalog, edit) for edit in edits]


def mark_warnings(catalog: Catalog, edits: Sequence[Edit], unsafe: Collection[int]) -> list[str]:
    """Return the warnings for one mark, or for the many that an undo of a reload, or of that undo, sets."""
    if len(edits) < 2:
        return [said for edit in edits for said in _warnings(catalog, edit, unsafe)]
    marks: dict[object, Mark] = {mark.id: mark for mark in catalog.marks}
    if any(
        is_before(marks[e.key], str(e.old[MARK_VALUE]), str(e.new[MARK_VALUE]))
        for e in edits
        if e.key in marks
    ):
        return ["This moves the marks forward. Rows before them that are not loaded yet never will be."]
    names = sorted(
        {catalog.packages[e.package_id].name for e in edits if e.package_id and e.package_id in unsafe}
    )
    return [
        "Rows that were loaded already may be read again. A load with no duplicate check adds them twice.",
        *([f"Unsafe to repeat: {listing(names, len(names))}."] if names else []),
    ]


def _consequence(catalog: Catalog, edit: Edit) -> str:
    owner = "its package" if edit.package_id is None else catalog.packages[edit.package_id].name
    return f"The next load of {owner} will take the rows that are newer than {edit.new[MARK_VALUE]}."


def _warnings(catalog: Catalog, edit: Edit, unsafe: Collection[int]) -> Iterator[str]:
    old, new = (str(side[MARK_VALUE] or "") for side in (edit.old, edit.new))
    goes_forward = is_before(find_mark(catalog, edit.key), old, new)
    if goes_forward:
        yield f"This moves the mark forward. Rows from {old} to {new} that are not loaded yet never will be."
    else:
        yield (
            f"Rows that were loaded already, from {new} on, will be read again. "
            "A load with no duplicate check adds them twice."
        )
    if edit.package_id is None:
        yield "The catalog does not show which package uses this mark. Make sure that it is not running."
        return
    if edit.package_id in unsafe and not goes_forward:
        yield f"Unsafe to repeat: {catalog.packages[edit.package_id].name}."
    batch = catalog.batch_of(edit.package_id)
    if batch and (run := catalog.latest(batch.id)) and run.is_open:
        yield f"A run of {batch.name} is open now, and may yet load with the new value."
