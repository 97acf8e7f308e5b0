"""Keeping what the user has told the program about each catalog. None of it is written to the catalog."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields
from math import inf
from typing import Any, TypeGuard, TypeVar

import msgspec

from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.settings import EXPIRY_CAP_HOURS
from catalog_admin.domain.expiry.advice import Choices
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.expiry.measures import DEFAULT_DAYS
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.preferences import Preferences, Thresholds
from catalog_admin.domain.schedule.schedules import RESTART_WINDOW_HOURS
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.errors import AdminError
from catalog_admin.service.user_data.store import Store

T = TypeVar("T")

_STORE = Store("catalogs.json", version=1)
_EVERY_BATCH = "all"


def load(identity: str) -> Preferences:
    return _parse(_of(_STORE.read(), identity))


def update(identity: str, change: Callable[[Preferences], Preferences]) -> None:
    """Apply a change under the file's lock, and write only the entries that it alters."""
    with _STORE.edit() as content:
        stored = _of(content, identity)
        old = _parse(stored)
        before, after = _as_json(old), _as_json(change(old))
        stored.update({key: value for key, value in after.items() if value != before[key]})


def move(old: str, new: str) -> bool:
    """Give one identity's entries to another, and return whether there were any.

    Where both have an entry, the new identity keeps its own, and the other is set aside in the file.
    """
    if not _of(_STORE.read(), old):
        return False
    with suppress(AdminError), _STORE.edit() as content:  # If it cannot be saved, the next opening tries.
        moved, own = _of(content, old), _of(content, new)
        if overruled := {key: value for key, value in moved.items() if own.setdefault(key, value) != value}:
            _of(content, f"set aside:{old}").update(overruled)
        del content["catalogs"][old]
    return True


def _of(content: dict[str, Any], identity: str) -> dict[str, Any]:
    catalogs = content.setdefault("catalogs", {})
    found = catalogs.setdefault(identity, {}) if isinstance(catalogs, dict) else None
    if not isinstance(found, dict):
        raise _STORE.damaged("Its entries are not objects.")
    return found


def _as_json(preferences: Preferences) -> dict[str, Any]:
    choices = preferences.expiry
    typed = {
        _EVERY_BATCH if id is None else str(id): dict(hours) for id, hours in choices.typed.items() if hours
    }
    runs = {name: sorted(id for of, id in choices.left_out_runs if of == name) for name in Input}
    return {
        "restart_window_hours": preferences.restart_window_hours,
        "unsafe_to_repeat": sorted(preferences.unsafe_ids),
        "batches": _plain(preferences.batches),
        "thresholds": _plain(preferences.thresholds),
        "backfill": _plain(preferences.backfill),
        "as_expected": _plain(preferences.expected),
        "window": {
            "days": choices.days,
            "typed": typed,
            "left_out_batches": sorted(choices.left_out_batches),
            "left_out_runs": {name: ids for name, ids in runs.items() if ids},
        },
    }


def _parse(stored: Mapping[str, Any]) -> Preferences:
    """Return the stored preferences. An entry that makes no sense, after an edit by hand, is ignored."""
    hours = stored.get("restart_window_hours")
    return Preferences(
        float(hours) if isinstance(hours, int | float) and 0 < hours < inf else RESTART_WINDOW_HOURS,
        _ids(stored.get("unsafe_to_repeat")),
        _choices(_object(stored.get("window"))),
        thresholds=_thresholds(_object(stored.get("thresholds"))),
        batches={
            int(id): _typed(stated, StatedBatch, StatedBatch())
            for id, stated in _object(stored.get("batches")).items()
            if id.removeprefix("-").isdecimal()
        },
        backfill=_typed(stored.get("backfill"), Backfill, Backfill()),
        expected=_typed(stored.get("as_expected"), tuple[Expectation, ...], ()),
    )


def _thresholds(kept: Mapping[str, Any]) -> Thresholds:
    values = {field.name: _typed(kept.get(field.name), float, 0.0) for field in fields(Thresholds)}
    return Thresholds(**{name: value for name, value in values.items() if 0 < value < inf})


def _choices(kept: Mapping[str, Any]) -> Choices:
    days = kept.get("days", DEFAULT_DAYS)
    typed = {
        None if key == _EVERY_BATCH else int(key): {
            name: float(value) for name in Input if _is_number(value := _object(hours).get(name))
        }
        for key, hours in _object(kept.get("typed")).items()
        if key == _EVERY_BATCH or key.removeprefix("-").isdecimal()
    }
    runs = _object(kept.get("left_out_runs"))
    return Choices(
        days if days is None or (_is_number(days) and days > 0) else DEFAULT_DAYS,
        typed,
        _ids(kept.get("left_out_batches")),
        frozenset((name, id) for name in Input for id in _ids(runs.get(name))),
    )


def _plain(value: object) -> Any:
    return msgspec.to_builtins(value, str_keys=True, order="deterministic")


def _typed(stored: object, kind: type[T], default: T) -> T:
    try:
        return msgspec.convert(stored, kind, str_keys=True)
    except msgspec.ValidationError:
        return default


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _ids(value: object) -> frozenset[int]:
    return frozenset(id for id in value if type(id) is int) if isinstance(value, list) else frozenset()


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value <= EXPIRY_CAP_HOURS
