"""A part of a page that is built when it is first needed, so that the page opens without a pause."""

from collections.abc import Callable
from typing import Generic, TypeVar

from PySide6.QtWidgets import QVBoxLayout, QWidget

W = TypeVar("W", bound=QWidget)


class Deferred(QWidget, Generic[W]):
    def __init__(self, build: Callable[[], W]) -> None:
        super().__init__()
        self._build = build
        self._content: W | None = None
        self._column = QVBoxLayout(self)
        self._column.setContentsMargins(0, 0, 0, 0)

    def content(self) -> W:
        if self._content is None:
            self._content = self._build()
            self._column.addWidget(self._content)
        return self._content
