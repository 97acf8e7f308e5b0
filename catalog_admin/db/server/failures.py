"""What a driver's error means, and what to do about it."""

import re
from dataclasses import dataclass

from catalog_admin.db.server.odbc import GET_A_DRIVER, UntrustedCertificate
from catalog_admin.errors import AdminError


class LoginFailed(AdminError):
    """Another password may get past it."""


class PermissionDenied(AdminError):
    pass


class Transient(AdminError):
    """The same request may well succeed a little later."""


class ConnectionLost(Transient):
    """What was under way may or may not have happened."""


@dataclass(frozen=True)
class _Meaning:
    pattern: str  # searched in "SQLSTATE text"; a server's error goes by number, as its text is localised
    kind: type[AdminError]
    title: str
    remedy: str


# The first match decides: an unknown database also reports a failed login, for example.
_MEANINGS = (
    _Meaning(
        r"^IM00[23]|Can't open lib",
        AdminError,
        "The ODBC driver is not installed.",
        f"If you named a driver or data source, check its spelling. {GET_A_DRIVER}",
    ),
    _Meaning(
        r"\(40615\)",
        AdminError,
        "Azure SQL's firewall refuses this machine.",
        "Have this machine's address, shown in the details, added to the server's firewall rules.",
    ),
    _Meaning(
        r"\((40613|40197|40501|4221|1092[89]|4991[89]|49920)\)",
        Transient,
        "Azure SQL is busy or waking up.",
        "Try again shortly. A paused serverless database takes about a minute to wake.",
    ),
    _Meaning(
        r"\((4060|916)\)",
        AdminError,
        "The database could not be opened.",
        "Check its name, and that this login has a user in it.",
    ),
    _Meaning(
        r"\(1848[678]\)",
        AdminError,
        "The login is locked out, or its password has expired.",
        "Unlock it or change the password on the server, then connect again.",
    ),
    _Meaning(
        r"\(18456\)",
        LoginFailed,
        "The server refused the login.",
        "Check the user name, the password and the database's name, and that the server allows "
        "this kind of login.",
    ),
    _Meaning(
        r"\(18452\)|SSPI|Kerberos",
        AdminError,
        "Windows authentication failed.",
        "Sign in to a domain that the server trusts, or use a SQL login.",
    ),
    _Meaning(
        r"^FA00\d|AADSTS",
        LoginFailed,
        "The Entra sign-in failed.",
        "Check the account and its secret, and that this machine can reach the sign-in service.",
    ),
    _Meaning(
        r"\((229|230|297)\)",
        PermissionDenied,
        "This login lacks a permission.",
        "Ask the database's owner to grant it. The details name the table, and the manual has "
        "the GRANT statements.",
    ),
    _Meaning(
        r"certificate|SECDoClientHandshake|principal name is incorrect|\(-21468930(19|22)\)",
        UntrustedCertificate,
        "The server's certificate is not trusted.",
        "Connect by the name on the certificate, or install its issuer on this machine. If you are sure that "
        "this is the right server, choose to trust it (in a command: --trust-server-certificate).",
    ),
    _Meaning(
        r"\(1222\)",
        Transient,
        "Another session holds a lock on the catalog.",
        "A load is probably logging. Try again in a moment.",
    ),
    _Meaning(
        r"\(1205\)",
        Transient,
        "The server ended this request to resolve a deadlock.",
        "The program always gives way to the loads. Try again.",
    ),
    _Meaning(
        r"\(20[78]\)",
        AdminError,
        "A table or column that was there is gone.",
        "The catalog may be in the middle of an upgrade. Read it again.",
    ),
    _Meaning(
        r"^0800[14]|Login timeout|Unable to connect",
        AdminError,
        "The server could not be reached.",
        r"Check its name (host, host\instance or host,port), that it is running and accepts TCP "
        "connections, and that no firewall or missing VPN is in the way.",
    ),
    _Meaning(
        r"^HYT0[01]",
        ConnectionLost,
        "The server took too long to answer.",
        "It may be busy or blocked. Try again when the loads are quieter.",
    ),
    _Meaning(
        r"^08(S0[12]|003|007)|Unexpected EOF|Read from the server failed",
        ConnectionLost,
        "The connection to the server was lost.",
        "Check the network or VPN, then try again.",
    ),
)
_UNKNOWN = _Meaning("", AdminError, "SQL Server reported an error.", "The details have its own words.")


def explain(failure: BaseException, password: str = "") -> AdminError:
    text = " ".join(str(part) for part in failure.args)
    meaning = next((m for m in _MEANINGS if re.search(m.pattern, text, re.IGNORECASE)), _UNKNOWN)
    for secret in filter(None, (password.replace("}", "}}"), password)):
        text = text.replace(secret, "***")
    return meaning.kind(meaning.title, meaning.remedy, text)
