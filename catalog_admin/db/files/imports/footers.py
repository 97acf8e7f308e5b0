"""The lines that tools write below a result, in any language."""

import re

_NUMBER = r"\d{1,3}(?:[,.'\s]\d{3}){1,3}|\d{1,12}"
_IN_BRACKETS = re.compile(rf"[(\uff08](\D{{0,50}})({_NUMBER})(\D{{0,50}})[)\uff09]\.?")
_IN_ENGLISH = re.compile(rf"({_NUMBER}) (?:rows?|row\(s\)|records?)(?: [a-z]+)?\.?", re.IGNORECASE)
_CLOSING = re.compile(
    r"[^\d:]{2,40}[:\uff1a] ?\d{4}-\d\d-\d\dT[\d:.+-]+Z?"
    r"|Total execution time: [\d:.]+|Commands? completed successfully\.|Changed database context to .*"
)


def rows_affected(text: str) -> int | None:
    """Return the number in a line such as "(3 rows affected)" or "(Righe interessate: 3)"."""
    if (match := _IN_BRACKETS.fullmatch(text)) and any(map(str.isalpha, match[1] + match[3])):
        return int(re.sub(r"\D", "", match[2]))
    match = _IN_ENGLISH.fullmatch(text)
    return int(re.sub(r"\D", "", match[1])) if match else None


def is_closing_message(text: str) -> bool:
    """Whether a line is one such as "Completion time: 2026-06-14T10:00:00"."""
    return bool(_CLOSING.fullmatch(text))
