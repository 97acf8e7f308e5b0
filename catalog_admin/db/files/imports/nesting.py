"""The limit on how deep runs and packages may be nested."""

from collections.abc import Mapping

from catalog_admin.db import tables
from catalog_admin.db.files.imports.faults import NOT_FROM_A_CATALOG
from catalog_admin.db.files.local import Loader
from catalog_admin.errors import AdminError

MAX_NESTING = 100  # Real batches nest two or three deep.


def refuse_deep_nesting(loader: Loader, name: str) -> None:
    for parent in (tables.execution.c.ParentExecutionID, tables.package.c.ParentPackageID):
        if parent.name not in loader.columns(parent.table):
            continue
        parents = loader.parents_of_parents(parent)
        if any(_is_too_deep(id, parents) for id in parents):
            words = tables.DECLARED[parent.table].words
            raise AdminError(
                f'"{name}" has {words} nested in each other beyond the limit of {MAX_NESTING} levels.',
                f"Check that {parent.name} holds the right column. {NOT_FROM_A_CATALOG}",
            )


def _is_too_deep(id: int, parents: Mapping[int, int]) -> bool:
    """Whether a row that has children lies so deep that they are beyond the limit. A loop ends the walk."""
    seen = set()
    while id in parents and id not in seen:
        seen.add(id)
        if len(seen) >= MAX_NESTING:
            return True
        id = parents[id]
    return False
