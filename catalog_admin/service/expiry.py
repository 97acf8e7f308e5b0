"""The window advice for a reading, and the user's choices about it, which are kept per catalog."""

from collections.abc import Collection, Mapping
from typing import Any, TypeGuard

from catalog_admin.domain.catalog.settings import EXPIRY_CAP_HOURS
from catalog_admin.domain.expiry import advice, replay
from catalog_admin.domain.expiry.advice import Advice, Choices
from catalog_admin.domain.expiry.limits import Input
from catalog_admin.domain.expiry.measures import DEFAULT_DAYS, Measures, measure
from catalog_admin.domain.expiry.replay import Replay, Risk, risk_words
from catalog_admin.service.reading import Reading

__all__ = [
    "advise",
    "at_risk",
    "choices_of",
    "keep_choices",
    "keep_unsafe",
    "mark_unsafe",
    "measures_of",
    "replay_of",
    "risk_words",
    "unsafe_ids",
]

_EVERY_BATCH = "all"


def measures_of(reading: Reading, days: float | None) -> list[Measures]:
    return measure(reading.history, reading.schedules, days)


def advise(reading: Reading, choices: Choices | None = None) -> Advice:
    """By default under the choices that the user has kept."""
    choices = choices or choices_of(reading)
    return advice.advise(reading.catalog, measures_of(reading, choices.days), choices)


def replay_of(reading: Reading, choices: Choices | None = None) -> Replay:
    days = (choices or choices_of(reading)).days
    return Replay(reading.history, reading.schedules, reading.skips, reading.restart_window_hours, days)


def at_risk(reading: Reading, hours: int) -> list[Risk]:
    """The packages marked unsafe to repeat that this expiry could make load twice."""
    if not (unsafe := unsafe_ids(reading)):
        return []
    return replay.risks(reading.history, advise(reading), replay_of(reading).at(hours), unsafe)


def unsafe_ids(reading: Reading) -> frozenset[int]:
    return _ids(reading.preferences.get("unsafe_to_repeat"))


def mark_unsafe(reading: Reading, package_ids: Collection[int], unsafe: bool) -> dict[str, Any]:
    """The preferences to save."""
    marked = unsafe_ids(reading)
    return keep_unsafe(marked.union(package_ids) if unsafe else marked.difference(package_ids))


def keep_unsafe(package_ids: Collection[int]) -> dict[str, Any]:
    """The preferences to save."""
    return {"unsafe_to_repeat": sorted(package_ids)}


def keep_choices(choices: Choices) -> dict[str, Any]:
    """The preferences to save."""
    typed = {
        _EVERY_BATCH if id is None else str(id): dict(hours) for id, hours in choices.typed.items() if hours
    }
    runs = {name: sorted(id for of, id in choices.left_out_runs if of == name) for name in Input}
    return {
        "window": {
            "days": choices.days,
            "typed": typed,
            "left_out_batches": sorted(choices.left_out_batches),
            "left_out_runs": {name: ids for name, ids in runs.items() if ids},
        }
    }


def choices_of(reading: Reading) -> Choices:
    """An entry that makes no sense, as after an edit by hand, is passed over: the page shows what applies."""
    kept = _object(reading.preferences.get("window"))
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


def _object(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, dict) else {}


def _ids(value: object) -> frozenset[int]:
    return frozenset(id for id in value if type(id) is int) if isinstance(value, list) else frozenset()


def _is_number(value: object) -> TypeGuard[float]:
    return isinstance(value, int | float) and 0 <= value <= EXPIRY_CAP_HOURS
