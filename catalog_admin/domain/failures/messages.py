"""A logged error: its useful sentence, its code, and what makes two of them the same fault."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

_LONGEST_SENTENCE = 600
# What stands in a copy of a catalog for text that was taken out of it.
_WITHHELD = re.compile(r"\((text left out|message removed[^)]*)\)", re.IGNORECASE)
# The wrappers of SSIS and Data Factory. A text that was cut short may lack their closing parts.
_WRAPPERS = [
    re.compile(pattern)
    for pattern in (
        r'Description: "(.*?)(?:"\.?(?= An OLE DB record|$)|"\. |$)',
        r'failed with the following error: "(.*?)(?:"\. Possible failure reasons|"\.?$|$)',
        r'"[Mm]essage": ?"((?:[^"\\]|\\.)+)',
        r"\bMessage=(.*?)(?:,Source=|$)",
        r"The exception was: (.*)",
        r"^(?:Operation on target .{1,260}? failed: )+(.*)",
        r"^Execution error in stored? procedure \S+ (.*?)(?: At \w+\.execute.*)?$",
    )
]
# Sentences that follow many different faults.
_SAYS_NOTHING = re.compile(
    r"The statement has been terminated|Statement\(s\) could not be prepared|Deferred prepare could not"
    r"|Unspecified error|Multiple-step OLE DB operation|A database operation failed\.?$|$"
)
_VARYING = re.compile(
    r"""(?P<code>\b(?:error|errorcode|code|status|msg|error\ number|errno|http)\W{1,3}\d{1,6}\b
            | \b(?:ora|sql|hy)-?\d+ | \b0x[8c][0-9a-f]{7}\b | (?<=error:\ )\([45]\d\d\))
      | (?<=key\ value\ is\ )\(.*\)
      | (?<=value\ )'[^']*' | (?<=value:\ )'[^']*' | (?<=value\ )"[^"]*" | (?<=parse\ )'[^']*'
      | (?<=string\ )'[^']*' | (?<=entry\ )'[^']*'
      | [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | \b0x[0-9a-f]+
      | \b(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?(?:\d+\ )?
            (?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\ \d+(?:,?\ \d{4})?
      | \d{4}[-_]\d\d[-_]\d\d(?:[t_]\d[\d:._-]*z?)? | \d{6,}(?:[t_]\d+)*
      | -?\b\d+(?:[-.,:/]\d+)*(?:\ ?[ap]m|ms|s|[kmg]b)?\b
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class ErrorMessage:
    execution_id: int
    code: str
    text: str  # as it was logged, cut short if very long

    @cached_property
    def sentence(self) -> str:
        """The useful part of the text, or nothing if there is no text."""
        return useful_sentence(self.text)

    @property
    def hex_code(self) -> str:
        return hexadecimal(self.code)

    @property
    def code_words(self) -> str:
        """The code in both forms. 0 is what is logged where there is none."""
        if self.hex_code:
            return f"{self.hex_code}, {self.code}"
        return "" if self.code == "0" else self.code

    @property
    def words(self) -> str:
        return self.sentence or "The error's text is not available."


def hexadecimal(code: str) -> str:
    """Return a negative 32-bit code as DBAs search for it, or nothing for any other code."""
    is_hresult = re.fullmatch(r"-[0-9]{1,10}", code) and -(2**31) <= int(code) < 0
    return f"0x{int(code) + 2**32:08X}" if is_hresult else ""


def stored_code(text: str) -> str:
    """Return a code as the catalog stores it, given in either form."""
    is_hresult = re.fullmatch(r"0x[89a-f][0-9a-f]{7}", text, re.IGNORECASE)
    return str(int(text, 16) - 2**32) if is_hresult else text


def useful_sentence(text: str) -> str:
    """Return what an error says, out of its wrappers and on one line."""
    text = " ".join(text.split()).removesuffix(" -")
    if _WITHHELD.fullmatch(text):
        return ""
    for wrapper in _WRAPPERS:
        # Drivers list their records with the first cause last.
        if useful := [part for part in wrapper.findall(text) if not _SAYS_NOTHING.match(part)]:
            text = useful[-1]
    text = re.sub(r"(?<!\.)\.\.$", ".", text.strip())
    return text if len(text) <= _LONGEST_SENTENCE else f"{text[:_LONGEST_SENTENCE]}…"


def fingerprint(sentence: str) -> str:
    """Return a sentence without its varying numbers, IDs, dates and values. Names and error numbers stay."""
    return _VARYING.sub(lambda found: found["code"] or "#", sentence.casefold()).rstrip(". ")


def follow_ons(root: ErrorMessage, messages: Iterable[ErrorMessage]) -> list[ErrorMessage]:
    """Return the other messages of a failure, without the copies that SSIS logs again on each batch above."""
    distinct: dict[tuple[str, str], ErrorMessage] = {}
    for message in messages:
        key = message.code, message.text
        if key not in distinct or message.execution_id > distinct[key].execution_id:
            distinct[key] = message
    distinct.pop((root.code, root.text), None)
    return list(distinct.values())
