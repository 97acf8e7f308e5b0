"""Why a message was not sent, and what to do. Only codes are repeated: a server's text may hold a secret."""

import re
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
NO_ANSWER = Cause(
    "it did not answer in time", "Check that it is up, and that no firewall or proxy is in the way."
)
NO_ADDRESS = Cause("its address is not in this account's credential store", "Add it again.", True)
_PROXY = "under Alerts > Set up alerts > Proxy"
WRONG_PROXY = Cause("the typed proxy is not valid", "Write it as http://USER:PASSWORD@HOST:PORT.", True)
NO_SCRIPT = Cause(
    "it could not be reached, and the proxy script that Windows is set to use could not be read",
    f"Check this computer's network, or type the proxy {_PROXY}.",
)
UNKNOWN = Cause("it was not accepted", "Check its address and any password.")

_HTTP = {
    401: ("the login was refused", "Check the password or key in its address."),
    403: ("access was denied", "Check that its key is still valid, and that this computer may use it."),
    404: ("the address is not known there", _RENEW),
    407: (
        "the proxy wants a login",
        f"Give its user and password {_PROXY}, or have this address let through.",
    ),
    410: ("the address has been withdrawn", _RENEW),
}
_NO_ENCRYPTION = Cause("it does not offer that encryption or login", "Check the port and the encryption.")
_EXCEPTIONS: dict[type[BaseException], Cause] = {  # The first that matches counts.
    ssl.SSLCertVerificationError: Cause(
        "its certificate is not trusted",
        "Check the host name, and that its issuer is in this computer's certificate store.",
        True,
    ),
    TimeoutError: NO_ANSWER,
    ssl.SSLError: _NO_ENCRYPTION,
    smtplib.SMTPNotSupportedError: _NO_ENCRYPTION,
    socket.gaierror: Cause("its host name was not found", "Check the spelling, the network and any proxy."),
    ConnectionRefusedError: Cause(
        "the connection was refused", "Check the host and the port, and that it is up."
    ),
    UnicodeEncodeError: Cause("its address has a character outside ASCII", "Use one without.", True),
    OSError: Cause("the connection failed", "Check that this computer can reach it."),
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


def of_microsoft_status(code: int, is_signed_in: bool) -> Cause:
    """Return what a status means from Microsoft's sign-in, or after that from Graph."""
    if not is_signed_in and code in (400, 401):
        remedy = "Check the tenant, the application and its client secret, which expires. Then add it again."
        return Cause(f"Microsoft refused the sign-in (HTTP {code})", remedy, True)
    if is_signed_in and code in (401, 403):
        remedy = "Ask for the application permission Mail.Send, with an administrator's consent."
        return Cause(f"the application may not send from that mailbox (HTTP {code})", remedy, True)
    if is_signed_in and code == 404:
        remedy = "Use a From address that has a mailbox in that tenant."
        return Cause("the sender's mailbox was not found (HTTP 404)", remedy, True)
    return of_status(code)


def _of_reply(code: int, failure: smtplib.SMTPException) -> Cause:
    if code < 500:
        return Cause(f"the mail server put it off (SMTP {code})", _WAIT)
    if isinstance(failure, smtplib.SMTPAuthenticationError) or code == 530:
        remedy = "Check the user, the password and the encryption. For Microsoft 365, use that kind instead."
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
    if answered := next(filter(None, map(_of_answer, chain)), None):
        return answered
    if any(type(each).__name__ == "ProxyError" for each in chain):
        return Cause("the proxy could not be reached", f"Check it in Windows' settings, or {_PROXY}.")
    for kind, cause in _EXCEPTIONS.items():
        if any(isinstance(each, kind) for each in chain):
            return cause
    return Cause(f"it could not be used ({type(failure).__name__})", "Check its address.")


def _of_answer(failure: BaseException) -> Cause | None:
    """Return the cause if the exception carries a mail server's or a proxy's answer."""
    if isinstance(failure, smtplib.SMTPRecipientsRefused):
        return _of_reply(min(code for code, _ in failure.recipients.values()), failure)
    if isinstance(failure, smtplib.SMTPResponseException) and failure.smtp_code >= 400:
        return _of_reply(failure.smtp_code, failure)
    if tunnel := re.match(r"Tunnel connection failed: (\d{3})", str(failure)):
        refusal = f"the proxy did not pass it on (HTTP {tunnel[1]})"
        remedy = "Ask for this address to be let through."
        return of_status(407) if tunnel[1] == "407" else Cause(refusal, remedy, tunnel[1] == "403")
    return None
