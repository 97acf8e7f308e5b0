"""Turning rows into the columns that hold runs."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from catalog_admin.domain.catalog.runs import Column, Columns

_CODES = {letter.lower(): letter for letter in "ESFCARDP"}
_EPOCH, _MICROSECOND = datetime(1970, 1, 1), timedelta(microseconds=1)
_NOT_A_TIME = np.iinfo(np.int64).min


def time_column(times: Iterable[datetime | None]) -> Column:
    """Return a column of times. NumPy's own conversion takes five times as long."""
    numbers = (_NOT_A_TIME if time is None else (time - _EPOCH) // _MICROSECOND for time in times)
    return np.fromiter(numbers, np.int64).view("datetime64[us]")


def columns_of(rows: Iterable[Sequence[Any]], times_of: Callable[[Any], Column] = time_column) -> Columns:
    """Return the columns of rows that hold the fields of `Execution`. A missing ID becomes -1."""
    *ids, statuses, next_loads, starts, ends, externals = list(zip(*rows, strict=True)) or [()] * 8
    codes = (_texts(each, lambda code: _CODES.get(code, code)) for each in (statuses, next_loads))
    return Columns._make([*map(_numbers, ids), *codes, times_of(starts), times_of(ends), _texts(externals)])


def _numbers(values: Sequence[int | None]) -> Column:
    """Return a column of the narrowest type that holds the values."""
    try:
        column = np.fromiter(values, np.int64, len(values))
    except TypeError:
        return _numbers([-1 if value is None else int(value) for value in values])
    most = max(int(column.max(initial=0)), -int(column.min(initial=0)))
    return column.astype(np.int16 if most < 2**15 else np.int32 if most < 2**31 else np.int64)


def _texts(values: Sequence[Any], text_of: Callable[[Any], str] = str) -> Column:
    """Return a column of text, which is empty for a missing value."""
    places = {value: at for at, value in enumerate(set(values))}
    encoded = np.array([text_of(value).encode() if value else b"" for value in places], np.bytes_)
    if len(places) == 1:
        return encoded.repeat(len(values))
    return encoded[np.fromiter(map(places.__getitem__, values), np.intp, len(values))]
