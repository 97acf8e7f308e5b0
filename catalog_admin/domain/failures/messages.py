"""A logged error: its useful sentence, its code, and the messages that follow it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from catalog_admin.domain.failures.fingerprints import fingerprint
from catalog_admin.domain.failures.wrappers import names_something, says_nothing, useful_sentence

_TASK = re.compile(r"^[^:]{1,260}: ?\w{1,20} ?: ")
_NO_CONNECTION = "DTS_E_CANNOTACQUIRECONNECTION"  # names the connection, and leaves the reason to the driver
_SECRET = re.compile(  # in a URL or a connection string
    r"((?:[?&](?:key|code|sig)|(?:api|access|account|subscription)[_-]?key|(?<!publickey)token|signature"
    r"|secret|password|pwd)=)(?:\{[^}]*\}|[^&;\s\"'\\,]+)",
    re.IGNORECASE,
)
_COLUMN = re.compile(
    r"\]\.[\w ]+\[([^\]]+)\]"
)  # as in Component.Inputs[Input].Columns[Name], in any language


@dataclass(frozen=True)
class ErrorMessage:
    execution_id: int
    code: str
    text: str  # as it was logged, without passwords and keys, and cut short if very long
    detail: "ErrorMessage | None" = None  # the next message, if that names the column and this one does not
    is_from_ssisdb: bool = False  # and so begins with its task's name and "Error:"

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", without_secrets(self.text))

    @cached_property
    def sentence(self) -> str:
        """The useful part of the text, or nothing if there is no text."""
        said = useful_sentence(_TASK.sub("", self.text) if self.is_from_ssisdb else self.text)
        return f"{said.rstrip('.。')} (column {self.detail.column})" if self.detail else said

    @property
    def fingerprint(self) -> str:
        """What the messages of one fault share, or nothing if there is no text."""
        return fingerprint(self.sentence) + (self.detail.fingerprint if self.detail else "")

    @property
    def is_vague(self) -> bool:
        """Whether its text names nothing or gives no reason, so that the next message may say more."""
        return _NO_CONNECTION in self.sentence or (bool(self.sentence) and not names_something(self.sentence))

    @property
    def column(self) -> str:
        """The column of a data flow that it names, if any."""
        return found[1] if (found := _COLUMN.search(self.text)) else ""

    @property
    def hex_code(self) -> str:
        return hexadecimal(self.code)

    @property
    def code_words(self) -> str:
        """The code as DBAs search for it. 0 is what is logged where there is none."""
        return self.hex_code or ("" if self.code == "0" else self.code)

    @property
    def words(self) -> str:
        return self.sentence or "The error's text is not available."


def without_secrets(text: str) -> str:
    return _SECRET.sub(r"\1***", text) if "=" in text else text


def hexadecimal(code: str) -> str:
    """Return a negative 32-bit code as DBAs search for it, or nothing for any other code."""
    is_hresult = re.fullmatch(r"-[0-9]{1,10}", code) and -(2**31) <= int(code) < 0
    return f"0x{int(code) + 2**32:08X}" if is_hresult else ""


def stored_code(text: str) -> str:
    """Return a code as the catalog stores it, given in either form."""
    is_hresult = re.fullmatch(r"0x[89a-f][0-9a-f]{7}", text, re.IGNORECASE)
    return str(int(text, 16) - 2**32) if is_hresult else text


def sharpened(first: ErrorMessage, second: ErrorMessage) -> ErrorMessage:
    """Return the message that tells a failure best, given a vague first one and the next of the same run.

    Most next messages only name the component that met the fault, which would split one outage into many.
    """
    if _NO_CONNECTION in first.sentence:
        return second if "DTS_E_OLEDBERROR" in second.text and not says_nothing(second.sentence) else first
    if second.column:
        return replace(first, detail=second)
    return second if says_nothing(first.sentence) and not says_nothing(second.sentence) else first


def follow_ons(root: ErrorMessage, messages: Iterable[ErrorMessage]) -> list[ErrorMessage]:
    """Return the other messages of a failure, without the copies that SSIS logs again on each batch above."""
    distinct: dict[tuple[str, str], ErrorMessage] = {}
    for message in messages:
        key = message.code, message.text
        if key not in distinct or message.execution_id > distinct[key].execution_id:
            distinct[key] = message
    distinct.pop((root.code, root.text), None)
    return list(distinct.values())
