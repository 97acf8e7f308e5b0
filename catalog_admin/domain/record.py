"""Values that are made by the hundred thousand."""

from dataclasses import dataclass
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """A dataclass that only the type checker holds frozen. A frozen one is three times slower to make."""
    return dataclass(slots=True, unsafe_hash=True)(cls)
