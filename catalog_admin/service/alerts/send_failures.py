"""Why a message was not sent, and what to do. Only codes are repeated: a server's text may hold a secret."""

import smtplib
import socket
import ssl
from collections.abc import Iterator
from dataclasses import dataclass

from catalog_admin.errors import AdminError


@dataclass(frozen=True)
class Cause:
    words: str
    remedy: str
    is_permanent: bool = False  # Waiting will not help.
    is_about_text: bool = False  # Another message may be accepted.


class NotSent(AdminError):
    def __init__(self, name: str, cause: Cause) -> None:
        super().__init__(f"A message could not be sent to {name}: {cause.words}.", cause.remedy)
        self.cause = cause


_WAIT = "If it lasts, ask whoever runs that service."
_RENEW = "Copy its address again from the service, and add it anew."
NO_ANSWER = Cause("it did not answer in time", "Check that it is up, and that no firewall is in the way.")
NO_ADDRESS = Cause("its address is not in this account's credential store", "Add it again.", True)
UNKNOWN = Cause("it was not accepted", "Check its address and any password.")

_HTTP = {
    401: ("the login was refused", "Check the password or key in its address."),
    403: ("access was denied", "Check that its key is still valid, and that this computer may use it."),
    404: ("the address is not known there", _RENEW),
    407: ("the proxy wants a login", "Give the proxy's user and password, or have this address let through."),
    410: ("the address has been withdrawn", _RENEW),
}


def of_status(code: int) -> Cause:
    """Return what an HTTP status means."""
    if code in _HTTP:
        return Cause(f"{_HTTP[code][0]} (HTTP {code})", _HTTP[code][1], True)
    if code == 429:
        return Cause("it is getting too many requests (HTTP 429)", "If it lasts, send it fewer alerts.")
    if 300 <= code < 400:
        remedy = "Give the final address. If that is a sign-in page, use an address that needs no sign-in."
        return Cause(f"it redirects to another page (HTTP {code})", remedy, True)
    if 400 <= code < 500 and code != 408:
        remedy = "Check its key, and that it is a destination of the kind that you chose."
        return Cause(f"it refused the message (HTTP {code})", remedy, True, code in (400, 413, 422))
    return Cause(f"it did not take the message (HTTP {code})", _WAIT)


def _of_reply(code: int, failure: smtplib.SMTPException) -> Cause:
    if code < 500:
        return Cause(f"the mail server put it off (SMTP {code})", _WAIT)
    if isinstance(failure, smtplib.SMTPAuthenticationError) or code == 530:
        remedy = "Check the user, the password and the encryption, and that the server allows passwords."
        return Cause(f"the login was refused (SMTP {code})", remedy, True)
    if isinstance(failure, smtplib.SMTPRecipientsRefused):
        remedy = "Correct or remove that recipient. If it is right, ask for this computer to be let relay."
        return Cause(f"the recipient was refused (SMTP {code})", remedy, True)
    if isinstance(failure, smtplib.SMTPSenderRefused):
        return Cause(f"the sender was refused (SMTP {code})", "Use a From address that it allows.", True)
    remedy = "Ask the mail server's administrator which rule refused it."
    return Cause(
        f"the mail was refused (SMTP {code})", remedy, True, isinstance(failure, smtplib.SMTPDataError)
    )


def _chain(failure: BaseException | None) -> Iterator[BaseException]:
    while failure:
        yield failure
        failure = failure.__cause__ or failure.__context__


def of_exception(failure: BaseException) -> Cause:
    """Return the cause that a library's exception stands for."""
    chain = list(_chain(failure))

    def has(*kinds: type[BaseException]) -> bool:
        return any(isinstance(each, kinds) for each in chain)

    for each in chain:
        if isinstance(each, smtplib.SMTPRecipientsRefused):
            return _of_reply(min(code for code, _ in each.recipients.values()), each)
        if isinstance(each, smtplib.SMTPResponseException) and each.smtp_code >= 400:
            return _of_reply(each.smtp_code, each)
        if str(each).startswith("Tunnel connection failed: 407"):
            return of_status(407)
    if any(type(each).__name__ == "ProxyError" for each in chain):
        return Cause(
            "the proxy did not pass it on", "Check the proxy's address, and that it allows this one."
        )
    if has(ssl.SSLCertVerificationError):
        remedy = "Check the host name, and that its issuer is in this computer's certificate store."
        return Cause("its certificate is not trusted", remedy, True)
    if has(TimeoutError):
        return NO_ANSWER
    if has(ssl.SSLError, smtplib.SMTPNotSupportedError):
        return Cause("it does not offer that encryption or login", "Check the port and the encryption.")
    if has(socket.gaierror):
        return Cause("its host name was not found", "Check the spelling, and this computer's network.")
    if has(ConnectionRefusedError):
        return Cause("the connection was refused", "Check the host and the port, and that it is up.")
    if has(UnicodeEncodeError):
        return Cause("its login or address has a character outside ASCII", "Use one without.", True)
    if has(OSError):
        return Cause("the connection failed", "Check that this computer can reach it.")
    return Cause(f"it could not be used ({type(failure).__name__})", "Check its address.")
