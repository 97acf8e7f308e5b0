"""Building Apprise addresses from what a user types. No error repeats an address."""

import re
from enum import StrEnum
from urllib.parse import quote, urlencode, urlsplit

from catalog_admin.errors import UsageError

VERBATIM = (
    "?verbatim&"  # The path before it and the query after it are kept from Apprise, which rewrites them.
)
_MAILBOX = re.compile(r"[^@\s,;<>]+@[^@\s,;<>]+\.[^@\s,;<>]+")
_HOST_AND_PORT = re.compile(r"[\w.-]+(:\d{1,5})?")


class MailSecurity(StrEnum):
    """The values are Apprise's."""

    STARTTLS = "starttls"
    TLS = "ssl"
    NONE = "insecure"


def mail_address(server: str, security: MailSecurity, sender: str, to: str, user: str, password: str) -> str:
    server, sender, recipients = server.strip(), sender.strip(), re.findall(r"[^\s,;]+", to)
    if not _HOST_AND_PORT.fullmatch(server) or int(server.partition(":")[2] or 0) > 65535:
        raise UsageError("The mail server is not a host name.", "Write it as host, or as host:port.")
    if not recipients or not all(map(_MAILBOX.fullmatch, [sender, *recipients])):
        raise UsageError("From or To is not a mail address.", "Write each as name@example.com.")
    if bool(user) != bool(password):
        raise UsageError("A user and a password go together.", "Give both, or neither.")
    options = {"smtp": server.partition(":")[0], "mode": security, "from": sender, "to": ",".join(recipients)}
    login = f"{quote(user, safe='')}:{quote(password, safe='')}@" if user else ""
    scheme = "mailto" if security == MailSecurity.NONE else "mailtos"
    return f"{scheme}://{login}{server}?{urlencode(options, quote_via=quote)}"


def webhook_address(url: str) -> str:
    """Return the address that posts JSON to an ordinary URL."""
    wrong = UsageError("That is not the address of a webhook.", "Paste all of it, from https:// on.")
    try:
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise wrong
    except ValueError:
        raise wrong from None
    scheme = "jsons" if parts.scheme == "https" else "json"
    query = f"{VERBATIM}{parts.query}" if parts.query or "%" in parts.path else ""
    return f"{scheme}://{parts.netloc}{parts.path}{query}"


def pagerduty_address(integration_key: str, region: str = "us") -> str:
    key = integration_key.strip()
    if not re.fullmatch(r"[A-Za-z0-9]{32}", key):
        raise UsageError("That is not an integration key.", "Copy the 32 characters of an Events API v2 key.")
    return f"pagerduty://{key}@{key}?region={region}"  # The Events API needs no key but this one.
