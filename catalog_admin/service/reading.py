"""One read of a catalog, with the answers that most pages and commands need."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.forecast.now import PackageStatus, statuses, statuses_after
from catalog_admin.domain.forecast.scheduled import Outlook, outlook
from catalog_admin.domain.forecast.words import contradictions
from catalog_admin.domain.history.loads import History
from catalog_admin.domain.history.skips import RESTART_WINDOW_HOURS, Skip, judge_skips
from catalog_admin.domain.schedule.timetable import Schedules


@dataclass(frozen=True, eq=False)
class Reading:
    catalog: Catalog
    history: History
    preferences: Mapping[str, Any]
    restart_window_hours: float
    statuses: list[PackageStatus]
    skips: list[Skip]
    contradictions: dict[str, str]
    schedules: Schedules
    outlook: Outlook

    def outlook_under(self, expiry_hours: int) -> Outlook:
        if expiry_hours == self.catalog.settings.expiry_hours:
            return self.outlook
        return outlook(self.history, self.schedules, self.restart_window_hours, expiry_hours)


def restart_window_of(preferences: Mapping[str, Any]) -> float:
    kept = preferences.get("restart_window_hours")
    return float(kept) if isinstance(kept, int | float) and 0 < kept < inf else RESTART_WINDOW_HOURS


def analyse(
    catalog: Catalog, preferences: Mapping[str, Any] | None = None, previous: Reading | None = None
) -> Reading:
    """Slow on a large catalog, so never called on the GUI thread. `previous` saves repeating work."""
    preferences = preferences or {}
    restart_window = restart_window_of(preferences)
    history = History(catalog, previous.history if previous else None)
    schedules = Schedules(catalog, restart_window, previous.schedules if previous else None)
    alike = previous if previous and previous.restart_window_hours == restart_window else None
    return Reading(
        catalog=catalog,
        history=history,
        preferences=preferences,
        restart_window_hours=restart_window,
        statuses=statuses_after(history, previous.statuses) if previous else statuses(history),
        skips=judge_skips(history, restart_window, schedules.cycle_start, alike.skips if alike else ()),
        contradictions=contradictions(history),
        schedules=schedules,
        outlook=outlook(history, schedules, restart_window, previous=alike.outlook if alike else None),
    )
