"""Further ODBC keywords of a connection. They are saved and shown, so none may hold a secret."""

import re
from collections.abc import Iterable

from catalog_admin.errors import UsageError

OdbcOption = tuple[str, str]  # a keyword and its value
OdbcOptions = tuple[OdbcOption, ...]

MULTI_SUBNET = ("MultiSubnetFailover", "Yes")
READ_ONLY_INTENT = ("ApplicationIntent", "ReadOnly")

_KEYWORD = re.compile(r"[A-Za-z][\w ]*", re.ASCII)
_SECRET_KEYWORD = re.compile(r"pwd|passw|secret|token", re.IGNORECASE)
# ClientCertificate and ClientKey take a password after the file's name.
_SECRET_IN_VALUE = re.compile(r"(pwd|password|secret|token)\s*[:=]", re.IGNORECASE)
_SET_ELSEWHERE = {
    "server": ("server", "address", "addr", "servername", "dsn", "filedsn", "savefile"),
    "database": ("database",),
    "driver": ("driver",),
    "authentication": ("uid", "user", "user id", "authentication", "trusted_connection"),
    "encryption": ("encrypt", "encryption", "trustservercertificate"),
}
_STRICT_ENCRYPTION = ("encrypt", "strict")


def parse_options(texts: Iterable[str]) -> OdbcOptions:
    """Return the options in texts of the form KEY=VALUE. Of two with one keyword, the later counts."""
    found = {}
    for text in texts:
        keyword, _, value = (part.strip() for part in text.partition("="))
        if value.startswith("{") and value.endswith("}"):
            value = value[1:-1].replace("}}", "}")
        _check(keyword, value)
        found[keyword.lower()] = keyword, value
    return tuple(found.values())


def parse_options_line(line: str) -> OdbcOptions:
    """Return the options in a line that separates them with semicolons, as a connection string does."""
    texts = re.findall(r"(?:\{(?:[^}]|\}\})*\}|[^;])+", line)
    return parse_options(text for text in texts if text.strip())


def options_line(options: Iterable[OdbcOption]) -> str:
    """Return the line that `parse_options_line` reads."""
    return "; ".join(
        keyword + "=" + ("{" + value.replace("}", "}}") + "}" if needs_braces(value) else value)
        for keyword, value in options
    )


def needs_braces(value: str) -> bool:
    return bool(re.search(r"[;{}=]", value)) or value != value.strip()


def is_same_option(one: OdbcOption, other: OdbcOption) -> bool:
    return [part.lower() for part in one] == [part.lower() for part in other]


def _check(keyword: str, value: str) -> None:
    """Raise unless the option may be used. No message repeats what was typed, which may be a secret."""
    if _SECRET_KEYWORD.search(keyword) or _SECRET_IN_VALUE.search(value):
        raise UsageError(
            "A password or other secret cannot be an ODBC option.",
            "Options are saved and shown as plain text. Type the password when it is asked for, "
            "or set CATALOG_ADMIN_PASSWORD.",
        )
    if not (_KEYWORD.fullmatch(keyword) and value and value.isprintable()):
        raise UsageError(
            "An ODBC option is not of the form KEY=VALUE.", "Write it like MultiSubnetFailover=Yes."
        )
    for setting, keywords in _SET_ELSEWHERE.items():
        if keyword.lower() in keywords and not is_same_option((keyword, value), _STRICT_ENCRYPTION):
            raise UsageError(
                f"{keyword} cannot be an ODBC option.", f"Use the connection's own setting for the {setting}."
            )
