"""What follows from setting a high-water mark by hand."""

from collections.abc import Collection, Iterator

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Mark
from catalog_admin.domain.changes.model import MARK_VALUE, Edit
from catalog_admin.domain.volumes.mark_values import kind_of, position
from catalog_admin.errors import AdminError


def find_mark(catalog: Catalog, mark_id: object) -> Mark:
    for mark in catalog.marks:
        if mark.id == mark_id:
            return mark
    raise AdminError(f"There is no high-water mark {mark_id}.", "The marks command lists them.")


def mark_consequence(catalog: Catalog, edit: Edit) -> str:
    owner = "its package" if edit.package_id is None else catalog.packages[edit.package_id].name
    return f"The next load of {owner} will take the rows that are newer than {edit.new[MARK_VALUE]}."


def mark_warnings(catalog: Catalog, edit: Edit, unsafe: Collection[int]) -> Iterator[str]:
    old, new = (str(side[MARK_VALUE] or "") for side in (edit.old, edit.new))
    kind = kind_of(find_mark(catalog, edit.key))
    was, will = position(old, kind), position(new, kind)
    goes_forward = was is not None and will is not None and will > was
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
        yield f"Marked as unsafe to repeat: {catalog.packages[edit.package_id].name}."
    batch = catalog.batch_of(edit.package_id)
    if batch and (run := catalog.latest(batch.id)) and run.is_open:
        yield f"A run of {batch.name} is open now, and may yet load with the new value."
