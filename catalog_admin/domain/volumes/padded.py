"""Statistics of each row of a matrix, in which NaN stands for no value."""

import numpy as np

from catalog_admin.domain.catalog.runs import Column


def medians(values: Column, *, low: bool = False) -> Column:
    """Return each row's median, or the lower of its middle values. `np.nanmedian` is many times slower."""
    ordered, firsts = np.sort(values).ravel(), np.arange(0, values.size, values.shape[1])
    counts = sizes(values)
    lower = ordered[firsts + (np.maximum(counts, 1) - 1) // 2]
    return np.asarray(lower if low else (lower + ordered[firsts + counts // 2]) / 2)


def sizes(values: Column) -> Column:
    return np.asarray(np.einsum("ij->i", (values == values).astype(np.int32)))  # quicker than `sum`


def least(values: Column) -> Column:
    return np.asarray(np.fmin.reduce(values.T.copy()))  # NumPy is slow along a short axis.


def most(values: Column) -> Column:
    return np.asarray(np.fmax.reduce(values.T.copy()))


def picked(values: Column, places: Column) -> Column:
    """Return each row's values at its own row of places."""
    return np.asarray(values.take(np.arange(0, values.size, values.shape[1])[:, None] + places))
