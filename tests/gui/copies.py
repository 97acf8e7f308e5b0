"""Quick copies of an analysis with all that it has worked out."""

import io
import pickle
import sys
from datetime import datetime
from functools import cache, lru_cache
from types import CellType, CodeType, FunctionType

import numpy as np

from catalog_admin.domain.catalog.rows import Execution

_CACHED_FUNCTION = type(cache(id))
_NEVER_CHANGED = (CodeType, datetime, Execution)


class Original(pickle.Pickler):
    """A value as it is now. Its copies share only what never changes, and what modules hold."""

    def __init__(self, value):
        super().__init__(written := io.BytesIO(), pickle.HIGHEST_PROTOCOL)
        modules = [
            vars(each) for name, each in sys.modules.copy().items() if name.startswith("catalog_admin.")
        ]
        self._shared = {id(each): each for names in modules for each in (names, *names.values())}
        self.dump(value)
        self._written = written.getvalue()

    def copy(self):
        reader = pickle.Unpickler(io.BytesIO(self._written))
        reader.persistent_load = self._shared.__getitem__
        return reader.load()

    def persistent_id(self, value):
        if type(value) in _NEVER_CHANGED:
            self._shared[id(value)] = value
        return id(value) if id(value) in self._shared else None

    def reducer_override(self, value):
        """Closures, caches and views, which pickle does not know."""
        if isinstance(value, FunctionType) and "<locals>" in value.__qualname__:
            return _function, (value.__code__, value.__globals__, value.__defaults__, value.__closure__)
        if isinstance(value, CellType):
            return _cell, (), (None, {"cell_contents": value.cell_contents})
        if isinstance(value, _CACHED_FUNCTION):
            return _cached, (value.__wrapped__, value.cache_info().maxsize)
        if isinstance(value, memoryview):
            return memoryview, (np.array(value),)
        return NotImplemented


def _function(code, names, defaults, closure):
    return FunctionType(code, names, None, defaults, closure)


def _cell():
    return CellType()


def _cached(function, most):
    return lru_cache(most)(function)
