"""Sending a message through Apprise. An address is a secret: it reaches no file, log or error."""

import hashlib
import logging
import os
import re
import threading
import warnings
from dataclasses import dataclass, field
from typing import Any

from catalog_admin.domain.alerts.words import Message, shortened
from catalog_admin.domain.findings.model import Severity
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.paths import APP_NAME
from catalog_admin.service.user_data import alert_setup

LONGEST_ADDRESS = 1200  # Windows keeps 2,560 bytes for a credential.
TEAMS, SLACK, PAGERDUTY, MAIL = "workflow", "slack", "pagerduty", "mailto"

_PLAIN_CHANNELS = (MAIL, "json", "form")  # which read no markup in text
_TEAMS_CHARACTERS = 4000  # Teams takes 28 KB, and JSON spends up to six bytes on most characters.
_CUT = "… Cut here: open Catalog Admin for the rest."
_TYPES = {Severity.CRITICAL: "failure", Severity.WARNING: "warning", Severity.INFO: "success"}
_PASSWORD = re.compile(r"(?<=:)[^:/@]*(?=@)|(?<=[?&]pass=)[^&]*")
# Chat services read tags, mentions and links in any text, so their signs become look-alikes.
_LOOK_ALIKES = str.maketrans("<>@[]*`~", "\u2039\u203a\uff20()\u2217\u02cb\u223c")
_loading = threading.Lock()


@dataclass(frozen=True)
class AlertDestination:
    id: str
    name: str
    address: str | None = field(repr=False)  # None if the credential store has lost it


def destination_at(address: str, name: str = "", channel: str = "") -> AlertDestination:
    """Check an address without contacting it. With `channel`, it must be one of that service."""
    address = address.strip()
    plugin = _plugin(address) if len(address) <= LONGEST_ADDRESS else None
    if plugin is None or (_channel(plugin) == MAIL and not plugin.targets):
        raise UsageError(
            "That is not an address that alerts can be sent to.",
            "Paste all of it. The manual's page on alerts shows each form.",
        )
    if channel and _channel(plugin) != channel:
        raise UsageError(f"That is an address of another kind: {plugin.service_name}.", "Choose that kind.")
    # Without the password, so that correcting it keeps the messages that are waiting.
    id = hashlib.sha256(_PASSWORD.sub("", address).encode(errors="replace")).hexdigest()[:16]
    return AlertDestination(id, name or str(plugin.service_name), address)


def destinations() -> list[AlertDestination]:
    """Return those in the environment, or else the saved ones."""
    if not (given := os.environ.get(alert_setup.VARIABLE, "").strip()):
        saved = alert_setup.load().destinations
        return [AlertDestination(id, name, alert_setup.address_of(id)) for id, name in saved.items()]
    found = {}
    for number, address in enumerate(re.split(r"[\s,;]+(?=\w+://)", given), 1):
        try:
            destination = destination_at(address)
        except UsageError as error:
            raise UsageError(
                f"Address {number} in {alert_setup.VARIABLE} is not valid.", error.remedy
            ) from None
        found[destination.id] = destination
    return list(found.values())


def takes_summaries(destination: AlertDestination) -> bool:
    """Whether a daily summary belongs there. At PagerDuty it would wake someone."""
    return not (destination.address or "").lower().startswith(f"{PAGERDUTY}://")


def send(destination: AlertDestination, message: Message) -> None:
    """Send a message, or raise `AdminError`."""
    failed = f"A message could not be sent to {destination.name}."
    plugin = destination.address and _plugin(destination.address)
    if not plugin:
        raise AdminError(failed, "Its address is not in this account's credential store. Add it again.")
    channel, title, body = _channel(plugin), message.title, message.body
    if channel not in _PLAIN_CHANNELS:
        title, body = inert(title), inert(body)
    room = plugin.body_maxlen - len(title) - 8  # Some channels put the title in the body.
    if channel == TEAMS:
        room = _TEAMS_CHARACTERS
        plugin.body_maxlen = 2 * room  # Apprise escapes Markdown's signs after this cut.
        body = re.sub(r"\n+", "\n\n", body)  # A card runs single lines together.
    if channel == PAGERDUTY and message.topic:
        plugin.dedup, plugin.action = (
            message.topic,
            "map",
        )  # One incident for each catalog, until all is well.
    if plugin.secure:
        import truststore

        truststore.inject_into_ssl()  # so that a company's own certificates are trusted
    try:
        sent = plugin.notify(
            title=title,
            body=shortened(body, room, _CUT),
            notify_type=_TYPES[message.severity] if message.topic else "info",
            body_format="text",
            overflow="truncate",
        )
    except Exception as failure:  # Its text may hold the address.
        raise AdminError(failed, "Check its address.", type(failure).__name__) from None
    if not sent:
        raise AdminError(failed, "Check its address and any password, and that this computer can reach it.")


def inert(text: str) -> str:
    """Return text in which no reader finds a tag, a mention or a link."""
    return re.sub(r"(?i)(?<=:)(?=//)|(?<=www)(?=\.)", "\N{ZERO WIDTH SPACE}", text.translate(_LOOK_ALIKES))


def _plugin(address: str) -> Any:
    """Return Apprise's sender for an address, or None."""
    with _loading:
        warnings.filterwarnings("ignore", "'imghdr' is deprecated")  # Apprise's mail plugin imports it.
        import apprise

        logging.getLogger("apprise").disabled = True  # It logs addresses.
        # Without pictures, which a reader's client would fetch from the internet.
        asset = apprise.AppriseAsset(
            app_id=APP_NAME, app_desc=APP_NAME, app_url="", image_url_mask="", image_url_logo=""
        )
        try:
            return apprise.Apprise.instantiate(address, asset=asset)
        except ValueError:
            return None


def _channel(plugin: Any) -> str:
    """Return the service's first scheme, such as "mailto"."""
    schemes = plugin.protocol or plugin.secure_protocol
    return str(schemes if isinstance(schemes, str) else schemes[0])
