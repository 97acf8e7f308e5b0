"""Cutting the lines below a header into fields, as quoted CSV or as the bare text of SSMS and sqlcmd."""

import csv
import re
from collections.abc import Iterator

from sqlalchemy import Table

from catalog_admin.db.files.imports import values
from catalog_admin.db.files.imports.faults import NOT_FROM_A_CATALOG, Fault, shown
from catalog_admin.db.files.imports.footers import is_closing_message, rows_affected
from catalog_admin.db.files.imports.header import Header, plain_name
from catalog_admin.db.files.imports.results import QueryResult
from catalog_admin.db.files.imports.text import MAX_RECORD_CHARACTERS
from catalog_admin.db.files.imports.times import AVOID_EXCEL
from catalog_admin.db.files.imports.view import VIEW
from catalog_admin.db.traits import holds_customer_data, traits_of
from catalog_admin.domain.wording import count

csv.field_size_limit(MAX_RECORD_CHARACTERS)

_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')
_ID = re.compile(r"\d+|[0-9A-F]{8}(-[0-9A-F]{4}){4}[0-9A-F]{8}", re.IGNORECASE)
_USE_QUOTES = (
    'Export it again with quotes around text (an older SSMS needs "Quote strings containing list separators",'
    " under Tools > Options > Query Results), or use the capture script."
)


class PartlyQuoted(Fault):
    def __init__(self) -> None:
        super().__init__("the file has quoted values, but not all of its rows can be read that way")


class Records:
    """Yields each row's fields, as many as the header has. `line` is where the current row starts."""

    def __init__(self, result: QueryResult, header: Header) -> None:
        self.line = header.line
        self._result, self._header = result, header
        self._width = len(header.names)
        self._uncounted = 0  # rows since the last "(n rows affected)"

    def __iter__(self) -> Iterator[list[str]]:
        strip = self._header.is_spaced
        for fields in self._split(self._result.lines()):
            self._uncounted += 1
            yield [field.strip(" ") for field in fields] if strip else fields

    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        raise NotImplementedError

    def _is_decoration(self, line: str) -> bool:
        """Whether a line is what tools put around rows. A count of rows is checked on the way."""
        header, text = self._header, line.strip("\r\n \ufeff\x1a")
        if (affected := rows_affected(text.strip(header.separator))) is not None:
            if affected != self._uncounted:
                # A line of a message can look like a count.
                may_quote = header.table is not None and not holds_customer_data(header.table)
                said = shown(text) if may_quote else "another number of rows"
                raise Fault(f"it says {said}, but the file has {count(self._uncounted, 'row')}")
            self._uncounted = 0
            return True
        return (
            not text.strip(f'{header.separator} "`')
            or text in (header.text.strip(), header.rule.strip())
            or is_closing_message(text.strip(header.separator))
        )

    def _wrong_width(self, found: int) -> Fault:
        cause = f"the row has {count(found, 'field')} where the header has {self._width}"
        if found > self._width:
            return Fault(f"{cause}, so a value may hold an unquoted separator", _USE_QUOTES)
        return Fault(f"{cause}, so it is cut off or broken across lines")


class QuotedRecords(Records):
    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        header = self._header
        reader = csv.reader(lines, delimiter=header.separator, strict=True, skipinitialspace=header.is_spaced)
        self.line = header.line + 1
        try:
            for fields in reader:
                fits = len(fields) == self._width
                if (fits and fields[0].isdigit()) or not self._is_decoration_or_header(fields):
                    if not fits:
                        raise self._wrong_width(len(fields))
                    yield fields
                self.line = header.line + reader.line_num + 1
        except csv.Error:
            raise Fault("a quoted value is not closed properly, or is over the size limit") from None

    def _is_decoration_or_header(self, fields: list[str]) -> bool:
        line = self._header.separator.join(fields)
        repeated = (self._header.text.replace('"', ""), self._header.rule.replace('"', ""))
        return self._is_decoration(line) or line.lstrip("\ufeff") in repeated


class BareRecords(Records):
    """Reads unquoted rows: by fixed widths, or by separators, of which spare ones belong to the message."""

    def __init__(self, result: QueryResult, header: Header, table: Table) -> None:
        super().__init__(result, header)
        self._spans = header.spans
        traits = {plain_name(c.name): traits_of(c) for c in table.c}
        message = next((name for name in traits if traits[name].holds_separators), None)
        self._message = header.names.index(message) if message in header.names else None
        keywords = [name for name in traits if traits[name].trimmed]
        others = [other for other in header.names if other != message]
        is_certain = all(o.endswith(("id", "date", "code")) or o in ("", *keywords) for o in others)
        is_cut = message is not None and traits[message].cut is not None  # Numbers follow it.
        # In the view, codes and times follow the names, and would show a separator in one of them.
        self._takes_separators = self._message is not None and (is_certain or table is VIEW or is_cut)
        has_breaks = message is not None and traits[message].holds_line_breaks
        self._takes_breaks = has_breaks and bool(self._message) and header.names[0].endswith("id")

    def _split(self, lines: Iterator[str]) -> Iterator[list[str]]:
        held: list[str] = []
        size = 0
        for number, line in enumerate(lines, self._header.line + 1):
            if held and self._continues_message(line):
                held.append(line)
                if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
                    cause = f"the row is over the limit of {MAX_RECORD_CHARACTERS:,} characters"
                    raise Fault(cause, NOT_FROM_A_CATALOG)
                continue
            if held:
                yield self._fields("".join(held))
            self.line, size = number, 0
            held = [] if self._is_decoration(line) else [line]
        if held:
            yield self._fields("".join(held))

    def _continues_message(self, line: str) -> bool:
        """Whether a line continues the message above it. One that starts with an ID is a new row."""
        first = (
            line[: self._spans[0][1] + 1]
            if self._spans
            else "".join(line.partition(self._header.separator)[:2])
        )
        starts_row = first.endswith(self._header.separator) and _ID.fullmatch(first[:-1].strip())
        if starts_row or not self._takes_breaks:
            return False
        text = line.strip()
        # A message may have a line such as "(Error code: 5)", which counts no rows.
        affected = rows_affected(text)
        is_count = affected is not None and (
            (text[1].isdigit() and text[0] == "(") or affected == self._uncounted + 1
        )
        return not is_count and not is_closing_message(text) and text != self._header.text.strip()

    def _fields(self, record: str) -> list[str]:
        record = record.rstrip("\r\n")
        fields = self._by_position(record) if self._spans else self._by_separator(record)
        if self._message is not None and not self._spans and '"' in record:
            message = fields[self._message]
            if _QUOTED.fullmatch(message) and re.search(f'[{self._header.separator}\n"]', message[1:-1]):
                raise PartlyQuoted
        return fields

    def _by_position(self, record: str) -> list[str]:
        gaps = {record[end : end + 1] for _, end in self._spans[:-1]}
        overflows = self._message != self._width - 1 and record[self._spans[-1][1] :].strip()
        if gaps != {self._header.separator} or overflows:
            raise Fault("the row does not line up with the header's columns", _USE_QUOTES)
        return [record[start:end].strip(" ") for start, end in self._spans]

    def _by_separator(self, record: str) -> list[str]:
        separator, at = self._header.separator, self._message
        fields = record.split(separator)
        spare = len(fields) - self._width
        if spare > 0 and self._takes_separators and at is not None:
            fields[at : at + spare + 1] = [separator.join(fields[at : at + spare + 1])]
            for name, field in zip(self._header.names, fields, strict=True):
                # The view's ExecutionDate has no time, and a step's last_run_date is a number.
                if (
                    name.endswith("date")
                    and name not in ("executiondate", "lastrundate")
                    and not _is_time(field)
                ):
                    raise self._wrong_width(self._width + spare)
        elif spare:
            raise self._wrong_width(len(fields))
        if any(_QUOTED.fullmatch(field) for position, field in enumerate(fields) if position != at):
            raise PartlyQuoted
        return fields


def _is_time(field: str) -> bool:
    try:
        values.time(field, lambda: True)
    except Fault as fault:
        return fault.remedy == AVOID_EXCEL and ":" in field  # cut short, but in its own column
    return True
