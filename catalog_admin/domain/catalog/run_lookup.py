"""Finding the run that a user names: by its ID, or by a Data Factory run ID, alone or in a pasted link."""

import re
from dataclasses import dataclass

import numpy as np

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.settings import whole_number
from catalog_admin.errors import AdminError

_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@dataclass(frozen=True)
class RunName:
    text: str

    @property
    def number(self) -> int | None:
        return whole_number(self.text.strip().replace(",", ""))

    @property
    def guids(self) -> list[str]:
        return _GUID.findall(self.text.lower())

    def find_in(self, catalog: Catalog) -> Execution | None:
        if self.number is not None and self.number in catalog.by_id:
            return catalog.by_id[self.number]
        wanted = {self.text.strip().lower(), *self.guids}
        ids = np.strings.lower(np.strings.strip(catalog.executions.external_ids, b"{} "))
        named = catalog.executions.where(
            np.isin(ids, [text.encode(errors="replace") for text in wanted if text])
        )
        return named[-1] if named else None

    def not_found(self, catalog: Catalog) -> AdminError:
        """Return the error to raise when the catalog has no such run."""
        if not catalog.executions:
            return AdminError("This catalog has no executions.", "They appear when a load first logs to it.")
        if self.number is not None:
            first, last = catalog.unread.lowest_id or catalog.executions[0].id, catalog.executions[-1].id
            return AdminError(
                f"Execution {self.number} was not found.", f"The IDs go from {first} to {last}."
            )
        if self.guids:
            return AdminError(
                "No execution has this Data Factory run ID.",
                "Use the ID of the pipeline run, not of an activity or a trigger run.",
            )
        return AdminError(
            f'"{self.text.strip()[:80]}" is not an execution ID or a Data Factory run ID.',
            "Give a whole number, or the pipeline run ID that Data Factory's monitor shows.",
        )
