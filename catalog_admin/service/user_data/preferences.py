"""What the user has told the program about one catalog. None of it is written to the catalog."""

from typing import Any

from catalog_admin.service.user_data.store import Store

_STORE = Store("catalogs.json", version=1)


def load(identity: str) -> dict[str, Any]:
    return _of(_STORE.read(), identity)


def save(identity: str, **values: Any) -> None:
    """Values must be plain JSON. Those that are not named stay as they are."""
    with _STORE.edit() as content:
        _of(content, identity).update(values)


def _of(content: dict[str, Any], identity: str) -> dict[str, Any]:
    catalogs = content.setdefault("catalogs", {})
    found = catalogs.setdefault(identity, {}) if isinstance(catalogs, dict) else None
    if not isinstance(found, dict):
        raise _STORE.damaged("Its entries are not objects.")
    return found
