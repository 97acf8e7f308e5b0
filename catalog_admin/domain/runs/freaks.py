"""A single run that took several times as long as any other, such as a go-live load. It sets no limit."""

import numpy as np

from catalog_admin.domain.catalog.rows import Execution
from catalog_admin.domain.catalog.runs import Runs

FEWEST_BESIDE_A_FREAK = 3
_SEVERAL = 4


def freak_among(runs: Runs) -> Execution | None:
    """Return the one run of a package that took several times as long as the next longest, if any."""
    if len(runs) <= FEWEST_BESIDE_A_FREAK:
        return None
    took = np.nan_to_num(runs.seconds)
    second, longest = np.partition(took, -2)[-2:]
    return runs[int(took.argmax())] if longest > _SEVERAL * second else None
