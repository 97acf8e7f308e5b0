"""The request that tells a monitor that the watcher works. Its URL is a secret."""

import os
from urllib.parse import urlsplit

from catalog_admin.errors import UsageError
from catalog_admin.service.alerts import attempts, send_failures
from catalog_admin.service.alerts.send_failures import NotSent
from catalog_admin.service.user_data import alert_setup

_NAME = "the heartbeat"


def checked_url(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.strip()
    except ValueError:
        pass
    raise UsageError("The heartbeat is not a URL.", "Paste all of it, from https:// on.")


def beat(is_saved: bool) -> None:
    """Request the URL in the environment, or else the saved one, if there is either."""
    url = os.environ.get(alert_setup.HEARTBEAT_VARIABLE, "").strip()
    if not url and not is_saved:
        return
    if not (url := url or alert_setup.address_of(alert_setup.HEARTBEAT) or ""):
        raise NotSent(_NAME, send_failures.NO_ADDRESS)
    url = checked_url(url)
    import requests
    import truststore

    if url.lower().startswith("https"):
        truststore.inject_into_ssl()

    def request() -> bool:
        with requests.get(url, timeout=attempts.LIMIT_SECONDS, allow_redirects=False, stream=True) as answer:
            if answer.status_code >= 300:
                raise NotSent(_NAME, send_failures.of_status(answer.status_code))
        return True

    attempts.attempt(_NAME, request)
