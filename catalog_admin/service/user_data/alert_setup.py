"""Which connections are watched and who is told. The addresses themselves are in the credential store."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import time
from typing import Annotated, Any

from msgspec import Meta

from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.errors import AdminError
from catalog_admin.paths import APP_NAME, home
from catalog_admin.service.user_data import passwords, profiles
from catalog_admin.service.user_data.profiles import Profile
from catalog_admin.service.user_data.records import RecordStore

VARIABLE = "CATALOG_ADMIN_NOTIFY"
HEARTBEAT_VARIABLE = "CATALOG_ADMIN_HEARTBEAT"
HEARTBEAT = "heartbeat"  # the ID of its URL in the credential store
PROXY_VARIABLE = "CATALOG_ADMIN_PROXY"
PROXY = "proxy"  # likewise
REPEAT_HOURS = 4.0


@dataclass(frozen=True)
class AlertSetup:
    watched: frozenset[str] = frozenset()  # by place and by name, so that either may change
    destinations: Mapping[str, str] = field(default_factory=dict)  # the name of each, by its ID
    every_minutes: Annotated[int, Meta(ge=1, le=60)] = 5
    summary_at: time | None = None
    error_text: bool = False
    scopes: Mapping[str, Scope] = field(default_factory=dict)  # of the destinations that are limited
    repeat_hours: Annotated[float, Meta(ge=0, le=8760)] = REPEAT_HOURS  # 0 for never
    has_heartbeat: bool = False

    def watches(self, profile: Profile) -> bool:
        return place_of(profile) in self.watched or name_label(profile.name) in self.watched


_STORE = RecordStore("alerts.json", 1, AlertSetup)
_COPY_NAME = "alerts-last-good.json"
_COPY = RecordStore(_COPY_NAME, 1, AlertSetup)


def place_of(profile: Profile) -> str:
    return f"server:{profile.address.server.strip()}/{profile.address.database}".lower()


def name_label(name: str) -> str:
    """Return the second label of a watched connection, which lasts when its server is changed."""
    return f"name:{name.casefold()}"


def load() -> AlertSetup:
    return _STORE.load()


def load_or_last_good() -> tuple[AlertSetup, AdminError | None]:
    """Return the set-up. If it cannot be read, return its last good copy or the defaults, and the fault."""
    try:
        setup = load()
    except AdminError as error:
        if (copy := _last_good()) is None:
            return AlertSetup(), error
        remedy = f'Its last good copy is used meanwhile. To keep that, copy "{_COPY_NAME}" over it.'
        return copy, AdminError(error.title, remedy, error.details)
    if setup != AlertSetup() and setup != _last_good():
        _keep_copy(setup)
    return setup, None


def _last_good() -> AlertSetup | None:
    with suppress(AdminError):
        if (copy := _COPY.load()) != AlertSetup():
            return copy
    return None


def _keep_copy(setup: AlertSetup) -> None:
    with suppress(AdminError, OSError):
        if _last_good() is None:  # A damaged copy would refuse the update.
            (home() / _COPY_NAME).unlink(missing_ok=True)
        _COPY.update(lambda _: setup)


def _update(change: Callable[[AlertSetup], AlertSetup]) -> None:
    _keep_copy(_STORE.update(change))


def change(**values: Any) -> None:
    _update(lambda setup: replace(setup, **values))


def watched_profiles(setup: AlertSetup) -> list[Profile]:
    watched = [profile for profile in profiles.load() if setup.watches(profile)]
    if _labels(watched) != setup.watched:  # One was renamed, moved or removed.
        with suppress(AdminError):
            _update(lambda now: replace(now, watched=_labels(list(filter(now.watches, profiles.load())))))
    return watched


def _labels(watched: list[Profile]) -> frozenset[str]:
    return frozenset(label for profile in watched for label in (place_of(profile), name_label(profile.name)))


def set_watched(profile: Profile, watched: bool) -> None:
    """Start or stop watching a catalog, under each of the names that it is saved as."""
    labels = _labels([profile, *(other for other in profiles.load() if place_of(other) == place_of(profile))])
    _update(lambda s: replace(s, watched=s.watched | labels if watched else s.watched - labels))


def address_of(id: str) -> str | None:
    with suppress(Exception):  # Each backend fails in its own way when locked or out of reach.
        if store := passwords.system_store():
            return store.get_password(APP_NAME, f"alert:{id}")
    return None


def _keep_address(id: str, address: str, variable: str) -> None:
    with suppress(Exception):
        if store := passwords.system_store():
            store.set_password(APP_NAME, f"alert:{id}", address)
    if address_of(id) != address:
        raise AdminError(
            "The credential store did not take the address, and it is never kept in a file.",
            f"Set {variable} to the address instead.",
        )


def _forget_address(id: str) -> None:
    with suppress(Exception):
        if store := passwords.system_store():
            store.delete_password(APP_NAME, f"alert:{id}")


def add_destination(id: str, name: str, address: str) -> None:
    _keep_address(id, address, VARIABLE)
    _update(lambda setup: replace(setup, destinations={**setup.destinations, id: name}))


def remove_destination(id: str) -> None:
    _update(lambda s: replace(s, destinations={k: v for k, v in s.destinations.items() if k != id}))
    set_scope(id, Scope())
    _forget_address(id)


def set_scope(id: str, scope: Scope) -> None:
    _update(lambda s: replace(s, scopes={k: v for k, v in {**s.scopes, id: scope}.items() if v != Scope()}))


def set_proxy(address: str) -> None:
    """Save a typed proxy, or remove it for an empty one."""
    if address:
        _keep_address(PROXY, address, PROXY_VARIABLE)
    else:
        _forget_address(PROXY)


def set_heartbeat(url: str) -> None:
    """Save the heartbeat's URL, or remove it for an empty one."""
    if url:
        _keep_address(HEARTBEAT, url, HEARTBEAT_VARIABLE)
    change(has_heartbeat=bool(url))
    if not url:
        _forget_address(HEARTBEAT)
