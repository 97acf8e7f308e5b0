"""Keeping customer data out of a snapshot, by what each column declares."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Column, ColumnElement, literal_column

from catalog_admin.db.traits import Private, traits_of
from catalog_admin.domain.catalog.known_settings import is_private_setting
from catalog_admin.domain.volumes.mark_values import is_private_mark, stand_in
from catalog_admin.domain.wording import TEXT_LEFT_OUT


class Withholder:
    """Withholds these kinds of private value. Equal marks get equal stand-ins."""

    def __init__(self, kinds: Collection[Private]) -> None:
        self._kinds = kinds
        self._marks: dict[str, int] = {}

    def selected(self, column: Column[Any]) -> ColumnElement[Any]:
        """Return what to select for a column. A message that is withheld is not even read."""
        if Private.MESSAGE in self._kinds and traits_of(column).private == Private.MESSAGE:
            return literal_column(f"'{TEXT_LEFT_OUT}'").label(None)
        return column

    def withhold(self, columns: list[Column[Any]], row: list[Any]) -> list[Any]:
        values = {column.name: value for column, value in zip(columns, row, strict=True)}
        return [self._copied(column, values) for column in columns]

    def _copied(self, column: Column[Any], values: dict[str, Any]) -> Any:
        value, kind = values[column.name], traits_of(column).private
        if not value or kind not in self._kinds:
            return value
        if kind == Private.MARK and is_private_mark(value):
            return stand_in(value, self._marks.setdefault(value, len(self._marks) + 1))
        if kind == Private.SETTING and is_private_setting(values["ConfigurationKey"] or "", value):
            return TEXT_LEFT_OUT
        return value
