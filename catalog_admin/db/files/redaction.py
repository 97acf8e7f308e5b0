"""Replacing a catalog's names and free text, on the way into a snapshot."""

import hashlib
import re
import secrets
import uuid
from collections import defaultdict
from typing import Any

from sqlalchemy import Column

from catalog_admin.db import tables
from catalog_admin.db.files.imports.values import is_free_text
from catalog_admin.db.job_commands import command_for, command_to_start, names_in, started_in
from catalog_admin.db.traits import Fixed, Hashed, Numbered, PackagePath, Private, traits_of

_VENDOR_KEY = re.compile(tables.VENDOR_KEY, re.IGNORECASE)
_PLAIN_VALUE = re.compile(r" *([+-]?\d{1,20}([.,_]\d{1,6}){0,3} ?[a-z]?|[YN]) *", re.IGNORECASE)


class Redactor:
    """Replaces text by the rule of its column. The same text always gets the same stand-in."""

    def __init__(self) -> None:
        self._salt = secrets.token_bytes(16)  # never stored, so that no hash can be tested against a guess
        self._numbers: defaultdict[Numbered, dict[str, int]] = defaultdict(dict)

    def redact(self, columns: list[Column[Any]], row: list[Any]) -> list[Any]:
        return [
            self._stand_in(column, str(value))
            if value and is_free_text(column) and not _is_harmless_setting(column, columns, row)
            else value
            for column, value in zip(columns, row, strict=True)
        ]

    def _stand_in(self, column: Column[Any], text: str) -> str | None:
        if traits_of(column).private == Private.MARK:
            return text  # It is a date, a starting value or a stand-in already.
        match rule := traits_of(column).redact:
            case Numbered():
                if re.fullmatch(rule.harmless, text.strip(), re.IGNORECASE):
                    return text
                numbers = self._numbers[rule]
                return f"{rule.noun}_{numbers.setdefault(text, len(numbers) + 1):03}"
            case PackagePath() if jobs := started_in(text):
                return command_to_start(str(self._stand_in(tables.job.c.name, job)) for job in jobs)
            case PackagePath():
                project, package = names_in(text)
                names = [(tables.package.c.ProjectName, project), (tables.package.c.PackageName, package)]
                return command_for(*(name and str(self._stand_in(of, name)) for of, name in names))
            case Fixed():
                return rule.text
            case Hashed():
                digest = hashlib.blake2b(text.encode(), digest_size=16, key=self._salt).digest()
                return str(uuid.UUID(bytes=digest))
        return None


def _is_harmless_setting(column: Column[Any], columns: list[Column[Any]], row: list[Any]) -> bool:
    """Whether this is the value of one of the vendor's settings, and only a number or a Y or N."""
    if column is not tables.configuration.c.ConfigurationValue:
        return False
    values = {c.name: value for c, value in zip(columns, row, strict=True)}
    return bool(
        _VENDOR_KEY.fullmatch(values["ConfigurationKey"] or "")
        and _PLAIN_VALUE.fullmatch(values[column.name])
    )
