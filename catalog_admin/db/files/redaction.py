"""Replacing a catalog's names and free text, on the way into a snapshot."""

import hashlib
import re
import secrets
import uuid
from collections.abc import Callable
from typing import Any

from sqlalchemy import Column

from catalog_admin.db import tables
from catalog_admin.db.files.imports.values import is_free_text
from catalog_admin.db.read.period import TEXT_LEFT_OUT
from catalog_admin.domain.catalog.known_settings import KNOWN
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY

# The vendor's own words, which say nothing about the customer.
_COUNT_TYPES = "Select|Insert|Update|Delete|Merge|Error|Exception|Unaffected|Source|Target|Copy|Read|Write"
_VENDOR_KEY = re.compile(f"({'|'.join(KNOWN)}) *", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r" *([+-]?\d{1,20}([.,_]\d{1,6}){0,3} ?[a-z]?|[YN]) *", re.IGNORECASE)


class Redactor:
    """The same text always gets the same stand-in. A text column with no rule here is emptied."""

    def __init__(self) -> None:
        self._salt = secrets.token_bytes(16)
        self._rules: dict[Column[Any], Callable[[str], str]] = {
            tables.execution.c.ExternalExecutionID: self._run_id,
            tables.package.c.ProjectName: _numbered("Project"),
            tables.package.c.PackageName: _numbered("Package"),
            tables.package.c.PackageType: _numbered("Type", "SSIS|ADF"),
            tables.configuration.c.ConfigurationCode: _numbered("Code", "BimlFlex|BimlCatalog"),
            tables.configuration.c.ConfigurationKey: _numbered("Setting", _VENDOR_KEY.pattern),
            tables.activity.c.Activity: lambda _: f"{EXPIRY_ACTIVITY} {TEXT_LEFT_OUT}",
            tables.error.c.ErrorCode: _numbered("Code", r"-?\d{1,10}|0x[0-9A-F]{8}"),
            tables.error.c.ErrorDescription: lambda _: TEXT_LEFT_OUT,
            tables.row_count.c.ObjectName: _numbered("Object"),
            tables.row_count.c.CountType: _numbered("Type", _COUNT_TYPES),
        }
        self._value = _numbered("Value")

    def redact(self, columns: list[Column[Any]], row: list[Any]) -> list[Any]:
        return [
            self._text(column, value, columns, row) if value and is_free_text(column) else value
            for column, value in zip(columns, row, strict=True)
        ]

    def _text(self, column: Column[Any], text: str, columns: list[Column[Any]], row: list[Any]) -> str | None:
        if column is tables.configuration.c.ConfigurationValue:
            key = row[[c.name for c in columns].index("ConfigurationKey")]
            is_plain = _VENDOR_KEY.fullmatch(key or "") and _PLAIN_VALUE.fullmatch(text)
            return text if is_plain else self._value(text)
        rule = self._rules.get(column)
        return rule(str(text)) if rule else None

    def _run_id(self, text: str) -> str:
        """A hash, as there are too many to remember. Its key is not kept."""
        return str(uuid.UUID(bytes=hashlib.blake2b(text.encode(), digest_size=16, key=self._salt).digest()))


def _numbered(noun: str, harmless: str = "") -> Callable[[str], str]:
    numbers: dict[str, int] = {}
    pattern = re.compile(harmless, re.IGNORECASE)

    def stand_in(text: str) -> str:
        if pattern.fullmatch(text.strip()):
            return text
        return f"{noun}_{numbers.setdefault(text, len(numbers) + 1):03}"

    return stand_in
