"""Sending a message through Apprise. An address is a secret: it reaches no file, log or error."""

import hashlib
import os
import re
import threading
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.domain.alerts.words import Message, shortened
from catalog_admin.domain.findings.model import Severity
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.paths import APP_NAME
from catalog_admin.service.alerts import attempts, mail_login, send_failures
from catalog_admin.service.alerts.addresses import VERBATIM
from catalog_admin.service.alerts.send_failures import Cause, NotSent
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.alert_setup import AlertSetup

LONGEST_ADDRESS = 1200  # Windows keeps 2,560 bytes for a credential.
TEAMS, SLACK, PAGERDUTY, MAIL, MICROSOFT = "workflow", "slack", "pagerduty", "mailto", "azure"

_MAIL_SCHEMES = (MAIL, MICROSOFT, "o365")
_PLAIN_CHANNELS = (MAIL, MICROSOFT, "json", "form")  # which read no markup in text
_TEAMS_CHARACTERS = 4000  # Teams takes 28 KB, and JSON spends up to six bytes on most characters.
_CUT = "… Cut here: open Catalog Admin for the rest."
_TYPES = {Severity.CRITICAL: "failure", Severity.WARNING: "warning", Severity.INFO: "success"}
_PASSWORD = re.compile(r"^(\w+://[^:/?@]*:)[^/?@]*(?=@)|(?:(?<=[?&]pass=)|(?<=[?&]oauth_secret=))[^&]*")
_FORMER_PASSWORD = re.compile(r"(?<=:)[^:/@]*(?=@)|(?<=[?&]pass=)[^&]*")  # as in IDs that are still stored
_LIMITS = re.compile(r"#(?=(?:catalogs|batches|severity)=)")
_MAILBOXES = re.compile(r"(?<=[?&])(?:to|cc|bcc|from)=[^&]*")
_APOSTROPHE = "0apostrophe0"  # stands in while Apprise reads an address, since it would split it there
_WORKFLOW_URL = re.compile(r"(?i)https://[^?]*/triggers/manual/paths/invoke")
# Chat services read tags, mentions and links in any text, so their signs become look-alikes.
_LOOK_ALIKES = str.maketrans("<>@[]*`~", "\u2039\u203a\uff20()\u2217\u02cb\u223c")
_loading = threading.Lock()


@dataclass(frozen=True)
class AlertDestination:
    id: str
    name: str
    address: str | None = field(repr=False)  # None if the credential store has lost it
    scope: Scope = field(default_factory=Scope)
    mailbox: str = ""  # the only one of its mail recipients that is meant
    former_ids: tuple[str, ...] = ()  # under which its record may still be


def destination_at(address: str, name: str = "", channel: str = "") -> AlertDestination:
    """Check an address without contacting it. With `channel`, it must be one of that service."""
    address = address.strip()
    if _WORKFLOW_URL.match(address) and not re.search(r"[?&]sig=.", address):
        raise UsageError(
            "That Workflows URL has no signature, so it needs a sign-in.",
            'In the workflow, set "Who can trigger the flow" to Anyone, and copy the new URL.',
        )
    plugin = _plugin(address) if len(address) <= LONGEST_ADDRESS else None
    if plugin is None or (_channel(plugin) in _MAIL_SCHEMES and not plugin.targets):
        raise UsageError(
            "That is not an address that alerts can be sent to.",
            "Paste all of it. The manual's page on alerts has each form. The Windows build knows no others.",
        )
    if channel and _channel(plugin) != channel:
        raise UsageError(f"That is an address of another kind: {plugin.service_name}.", "Choose that kind.")
    # Without the password, so that correcting it keeps the messages that are waiting.
    id, former = _digest(_PASSWORD.sub(r"\1", address)), _digest(_FORMER_PASSWORD.sub("", address))
    former_ids = () if former == id else (former,)
    return AlertDestination(id, name or str(plugin.service_name), address, former_ids=former_ids)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _limited(text: str) -> AlertDestination:
    """Read an address that may end in limits, such as `#catalogs=Prod,Test&severity=critical`."""
    address, *limits = _LIMITS.split(text, maxsplit=1)
    given = dict(parse_qsl("".join(limits)))
    catalogs, batches = (
        frozenset(filter(None, map(str.strip, given.pop(key, "").split(","))))
        for key in ("catalogs", "batches")
    )
    least = given.pop("severity", Severity.WARNING)
    if given or least not in (Severity.WARNING, Severity.CRITICAL):
        raise UsageError(
            "Its limits are not valid.", "Write them as #catalogs=A,B&batches=C&severity=critical."
        )
    scope = Scope(frozenset(map(alert_setup.name_label, catalogs)), batches, Severity(least))
    destination = destination_at(address)
    if scope == Scope():
        return destination
    # One address may be listed twice, with other limits.
    return replace(destination, id=_digest(destination.id + limits[0]), scope=scope, former_ids=())


def destinations() -> list[AlertDestination]:
    """Return them all, or raise if any cannot be read."""
    found, faults = usable_destinations(alert_setup.load())
    if faults:
        raise faults[0]
    return found


def usable_destinations(setup: AlertSetup) -> tuple[list[AlertDestination], list[AdminError]]:
    """Return those in the environment, or else the saved ones, and a fault for each that is not valid."""
    if not (given := os.environ.get(alert_setup.VARIABLE, "").strip()):
        return [
            AlertDestination(id, name, alert_setup.address_of(id), setup.scopes.get(id, Scope()))
            for id, name in setup.destinations.items()
        ], []
    found, faults = {}, list[AdminError]()
    for number, address in enumerate(re.split(r"[\s,;]+(?=\w+://)", given), 1):
        try:
            destination = _limited(address)
        except UsageError as error:
            faults.append(
                UsageError(f"Address {number} in {alert_setup.VARIABLE} is not valid.", error.remedy)
            )
        else:
            found[destination.id] = destination
    return list(found.values()), faults


def recipients_of(destinations: Iterable[AlertDestination]) -> list[AlertDestination]:
    """Return the destinations with one for each mail recipient, since each can fail on its own."""
    found = []
    for each in destinations:
        plugin = each.address and each.address.lower().startswith(_MAIL_SCHEMES) and _plugin(each.address)
        if not plugin or each.mailbox or _channel(plugin) not in _MAIL_SCHEMES:
            found.append(each)
            continue
        former_ids = (each.id, *each.former_ids)
        for mailbox in _mailboxes(plugin):
            id, name = f"{each.id}-{_digest(mailbox.lower())[:8]}", f"{mailbox} at {each.name}"
            found.append(replace(each, id=id, name=name, mailbox=mailbox, former_ids=former_ids))
    return found


def _mailboxes(plugin: Any) -> list[str]:
    named = [*(mailbox for _, mailbox in plugin.targets), *sorted(plugin.cc), *sorted(plugin.bcc)]
    return list({each.lower(): each.replace(_APOSTROPHE, "'") for each in named}.values())


def pages(destination: AlertDestination) -> bool:
    """Whether it keeps incidents and wakes someone."""
    return (destination.address or "").lower().startswith(f"{PAGERDUTY}://")


def send(destination: AlertDestination, message: Message) -> None:
    """Send a message, or raise `NotSent`."""
    plugin = destination.address and _plugin(destination.address)
    if not plugin:
        raise NotSent(destination.name, send_failures.NO_ADDRESS)
    channel, title, body = _channel(plugin), message.title, message.body
    if channel not in _PLAIN_CHANNELS:
        title, body = inert(title), inert(body)
    room = plugin.body_maxlen - len(title) - 8  # Some channels put the title in the body.
    kind = _TYPES[message.severity] if message.topic else "info"
    of_status = send_failures.of_status
    if channel in _MAIL_SCHEMES:
        _address_mail(plugin, destination.mailbox)
    if channel == MICROSOFT:
        plugin.notify_format, of_status = "text", partial(_of_microsoft_status, plugin)
    if channel == TEAMS:
        room = _TEAMS_CHARACTERS
        plugin.body_maxlen = 2 * room
        body = re.sub(r"\n+", "\n\n", body)  # A card runs single lines together.
        plugin.gen_payload = partial(_wrapped_card, plugin.gen_payload)
    if channel == SLACK:
        plugin._send = partial(_with_preview, plugin._send, title)
    if channel == PAGERDUTY:
        plugin.dedup, plugin.action = message.topic or _digest(title + body), "map"
    _set_transport(plugin)
    notify = partial(
        plugin.notify,
        title=title,
        body=shortened(body, room, _CUT),
        body_format=None if channel == TEAMS else "text",  # A card would show Markdown's backslashes.
        overflow="truncate",
    )
    attempts.attempt(destination.name, partial(notify, notify_type=kind), of_status)
    if channel == PAGERDUTY and not message.topic:  # Nothing later would resolve it.
        attempts.attempt(destination.name, partial(notify, notify_type="success"))


def _set_transport(plugin: Any) -> None:
    plugin.redirects = False  # A sign-in page would count as delivery.
    plugin.socket_connect_timeout = plugin.socket_read_timeout = attempts.LIMIT_SECONDS
    if plugin.secure or not plugin.protocol:
        import truststore

        truststore.inject_into_ssl()  # so that a company's own certificates are trusted


def _address_mail(plugin: Any, only: str) -> None:
    plugin.targets = [(False, mailbox) for mailbox in ([only] if only else _mailboxes(plugin))]
    plugin.cc, plugin.bcc = set(), set()
    if _channel(plugin) == MAIL:
        plugin.from_addr = (plugin.from_addr[0], plugin.from_addr[1].replace(_APOSTROPHE, "'"))
        mail_login.allow_any_character()
    elif plugin.from_email:
        plugin.source = plugin.from_email = plugin.from_email.replace(_APOSTROPHE, "'")


def _of_microsoft_status(plugin: Any, code: int) -> Cause:
    return send_failures.of_microsoft_status(code, is_signed_in=bool(plugin.token))


def _wrapped_card(make: Any, *args: Any, **options: Any) -> Any:
    """Return a Teams card in which no text is clipped."""
    payload = make(*args, **options)
    for attachment in payload["attachments"] if payload else ():
        for block in attachment.get("content", {}).get("body", ()):
            if block.get("type") == "TextBlock":
                block["wrap"] = True
    return payload


def _with_preview(post: Any, title: str, url: str, payload: dict[str, Any], **options: Any) -> Any:
    """Post to Slack with the text that its notification shows."""
    preview = {"text": title.replace("&", "&amp;")} if "attachments" in payload else {}
    return post(url, preview | payload, **options)


def inert(text: str) -> str:
    """Return text in which no reader finds a tag, a mention or a link."""
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)", "\N{ZERO WIDTH SPACE}", text.translate(_LOOK_ALIKES))


def _plugin(address: str) -> Any:
    """Return Apprise's sender for an address, or None."""
    with _loading:
        warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # Apprise's mail plugin imports it.
        import apprise

        attempts.take_over_log()
        # Without pictures, which a reader's client would fetch from the internet.
        asset = apprise.AppriseAsset(
            app_id=APP_NAME, app_desc=APP_NAME, app_url="", image_url_mask="", image_url_logo=""
        )
        if address.lower().startswith(_MAIL_SCHEMES):
            address = _MAILBOXES.sub(lambda found: re.sub("'|%27", _APOSTROPHE, found[0]), address)
        address, is_verbatim, query = address.partition(VERBATIM)
        try:
            plugin: Any = apprise.Apprise.instantiate(address, asset=asset)
            if plugin and is_verbatim:
                plugin.fullpath = f"{urlsplit(address).path}?{query}".removesuffix("?")
        except ValueError:
            return None
        return plugin


def _channel(plugin: Any) -> str:
    """Return the service's first scheme, such as "mailto"."""
    schemes = plugin.protocol or plugin.secure_protocol
    return str(schemes if isinstance(schemes, str) else schemes[0])
