"""A stand-in for something that is read only if an answer needs it."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, TypeVar, cast

T = TypeVar("T")


class _Deferred:
    def __init__(self, read: Callable[[], Any]) -> None:
        self._read = cache(read)

    def __getattr__(self, name: str) -> Any:
        value = self.__dict__[name] = getattr(self._read(), name)
        return value

    def __iter__(self) -> Iterator[Any]:
        yield from self._read()


def deferred(read: Callable[[], T]) -> T:
    """Return a stand-in for the value of `read`, which is called when an attribute or item is first used."""
    return cast(T, _Deferred(read))
