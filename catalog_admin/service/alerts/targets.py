"""What can be checked, what it is called, and how it is known again after a restart."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from catalog_admin.service.opening import Demo, OdbcString, Target
from catalog_admin.service.user_data import alert_setup
from catalog_admin.service.user_data.profiles import Profile

_ODBC_PLACE = re.compile(r"(?i)(?:^|;)\s*(server|address|addr|dsn|database)\s*=([^;]*)")
_ODBC_PASSWORD = re.compile(r"(?i)\b(pwd|password)\s*=\s*(\{(?:[^}]|\}\})*\}|[^;]*)")


@dataclass(frozen=True)
class MissingProfile:
    """A name that no connection is saved as. It cannot be checked, which is an alert like any other."""

    name: str


Watchable = Target | MissingProfile


def name_of(target: Watchable) -> str:
    """Return what to call a catalog, also where it cannot be opened."""
    match target:
        case Demo():
            return "Demo warehouse"
        case MissingProfile():
            return target.name
        case Path():
            return target.absolute().name
        case Profile():
            return target.name or f"{target.address.database} on {target.address.server}"
        case OdbcString():
            named = {key.lower(): value for key, value in _ODBC_PLACE.findall(_without_password(target))}
            parts = [named.pop("database", ""), *named.values()]
            return " on ".join(part.strip("{} ") for part in parts if part) or "ODBC connection"


def labels_of(target: Watchable) -> frozenset[str]:
    """Return what a destination's limit to catalogs may know it by."""
    places = [alert_setup.place_of(target)] if isinstance(target, Profile) else []
    return frozenset([alert_setup.name_label(name_of(target)), *places])


def key_of(target: Watchable) -> str:
    """Return what identifies a catalog across restarts, in a form fit for a file name."""
    match target:
        case Demo():
            place = "demo"
        case MissingProfile():
            place = f"missing:{target.name}"
        case Path():
            place = str(target.absolute())
        case Profile():
            place = alert_setup.place_of(target)
        case OdbcString():
            place = _without_password(target)
    return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:16]


def _without_password(target: OdbcString) -> str:
    return _ODBC_PASSWORD.sub("", target.text)
