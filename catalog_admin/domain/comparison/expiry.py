"""Whether a changed expiry has since done its job."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from functools import partial
from math import inf

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import never_finished
from catalog_admin.domain.catalog.settings import EXPIRY, expiry_mistake
from catalog_admin.domain.findings.words import naming, sentences
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.runs.flagged import FlagOutcome, outlived_expiry
from catalog_admin.domain.wording import count, moment


class ExpiryVerdict(StrEnum):
    WORKED = "worked"
    UNTESTED = "untested"
    FAILED = "failed"
    UNCHANGED = "unchanged"


@dataclass(frozen=True)
class ExpiryTrial:
    verdict: ExpiryVerdict
    headline: str
    reasons: str
    evidence: Sequence[Skip] = ()  # the starts that decide it


def try_expiry(before: Catalog, after: Analysis) -> ExpiryTrial:
    """Judge the expiry by the starts that have met a flag since the earlier state."""
    settings = after.catalog.settings
    if not settings.rows:
        reason = "The later file has no settings. The capture script includes them."
        return ExpiryTrial(ExpiryVerdict.UNTESTED, "Whether the expiry was changed is unknown.", reason)
    last_id = before.highest_id
    since = [skip for skip in after.history.skips if skip.start.run.id > last_id]
    if before.settings.rows and before.settings.expiry_hours == settings.expiry_hours:
        return _unchanged(after, since)
    if not before.settings.rows and not settings.expiry_hours:
        return _unchanged(after, since)
    starts = [skip for skip in since if settings.expiry_held_at(skip.start.run.start)]
    return _changed(before, after, starts)


def _unchanged(after: Analysis, since: Sequence[Skip]) -> ExpiryTrial:
    settings, silent = after.catalog.settings, [skip for skip in since if skip.silent]
    is_mistaken = expiry_mistake(settings.value(EXPIRY)) is not None
    return ExpiryTrial(
        ExpiryVerdict.UNCHANGED,
        "The expiry in effect is the same." if is_mistaken else "The expiry was not changed.",
        sentences(settings.expiry_sentence, _told(after, silent, "skipped silently")),
        silent,
    )


def _changed(before: Catalog, after: Analysis, starts: Sequence[Skip]) -> ExpiryTrial:
    catalog, changed_at = after.catalog, _time_of_change(before, after.catalog)
    expired = [skip for skip in starts if _ran_on_expired_flag(after, skip)]
    by_due = grouped(expired, partial(_was_due, after))
    saved, repeated = by_due.get(True, []), by_due.get(False, [])
    # With no time of the change, only a flag that has expired shows that it is in effect.
    in_effect_id = -inf if changed_at else expired[0].start.run.id if expired else inf
    lost, undated, unpreventable = _silent_by_blame(catalog, starts, in_effect_id)
    possible = [skip for skip in starts if skip.possible]
    facts = sentences(
        _change_words(before, catalog, changed_at),
        _told(after, lost, "still skipped silently"),
        _told(after, repeated, "loaded a second time in one cycle, because the flag had expired"),
        _told(after, saved, "loaded because the flag had expired, and would otherwise have skipped"),
        _told(
            after, undated, "skipped on a flag older than that, either before the change or in spite of it"
        ),
        _told(after, possible, "may have skipped, and the catalog cannot tell"),
        _told(after, unpreventable, "skipped soon after a run that never finished, which no expiry prevents"),
    )
    if lost or repeated:
        return ExpiryTrial(ExpiryVerdict.FAILED, "The new expiry has failed.", facts, [*lost, *repeated])
    if saved and all(_is_too_old(catalog, skip) for skip in possible):
        return ExpiryTrial(ExpiryVerdict.WORKED, "The new expiry has worked.", facts, saved)
    if undated or possible:
        headline = "The catalog cannot tell whether the new expiry works."
        return ExpiryTrial(ExpiryVerdict.UNTESTED, headline, facts, [*undated, *possible])
    restarts = [skip for skip in starts if skip.kind == SkipKind.RESTART]
    return ExpiryTrial(
        ExpiryVerdict.UNTESTED,
        "The new expiry has not been tested by a failure yet.",
        sentences(
            facts,
            _told(after, restarts, "skipped in a restart, as intended"),
            "The test is a failed batch that is not rerun before its next scheduled start.",
        ),
    )


def _silent_by_blame(
    catalog: Catalog, starts: Sequence[Skip], in_effect_id: float
) -> tuple[list[Skip], list[Skip], list[Skip]]:
    """Split the silent skips: in spite of the new expiry, perhaps before it, and beyond any expiry."""
    lost, undated, unpreventable = list[Skip](), list[Skip](), list[Skip]()
    for skip in (skip for skip in starts if skip.silent):
        if _is_too_old(catalog, skip) and skip.start.run.id <= in_effect_id:
            undated.append(skip)
        else:
            (unpreventable if _is_beyond_any_expiry(skip) else lost).append(skip)
    return lost, undated, unpreventable


def _is_too_old(catalog: Catalog, skip: Skip) -> bool:
    return outlived_expiry(catalog, skip.start.run, skip.start.flag)


def _time_of_change(before: Catalog, after: Catalog) -> datetime | None:
    """Return when the expiry was set, if that is recorded. A plain UPDATE leaves `UpdatedDate` as it was."""
    old, new = before.settings.find(EXPIRY), after.settings.find(EXPIRY)
    if new is None or new.updated is None:
        return None
    has_moved = new.updated > (old.updated if old and old.updated else before.now)
    return new.updated if has_moved else None


def _ran_on_expired_flag(after: Analysis, skip: Skip) -> bool:
    start = skip.start
    if start.outcome != FlagOutcome.RAN:
        return start.outcome == FlagOutcome.EXPIRED
    ignores_flags = after.history.ignores_flags(start.run)
    return outlived_expiry(after.catalog, start.run, start.flag) and not ignores_flags


def _was_due(after: Analysis, skip: Skip) -> bool:
    """Whether skipping would have lost a load."""
    run = skip.start.run
    loaded = after.history.time_of(after.history.last_work(run.package_id, run.id))
    return after.ledger.would_lose(skip.start.flag, run, loaded)


def _is_beyond_any_expiry(skip: Skip) -> bool:
    """Whether a killed run left the flag, and the skip came as soon as a restart would."""
    return never_finished(skip.start.flag) and (skip.start.flag_age_hours or 0) <= skip.restart_window_hours


def _change_words(before: Catalog, after: Catalog, changed_at: datetime | None) -> str:
    def hours(catalog: Catalog) -> str:
        return f"{catalog.settings.expiry_hours:,} h" if catalog.settings.expiry_hours else "never"

    if not before.settings.rows:
        return f"It is {hours(after)}. The earlier file has no settings, so what it was is unknown."
    when = f"at {moment(changed_at)}" if changed_at else "at a time that is not recorded"
    return f"It went from {hours(before)} to {hours(after)} {when}."


def _told(after: Analysis, skips: Sequence[Skip], what: str) -> str:
    """Return a sentence on what these starts did, or nothing if there are none."""
    if not skips:
        return ""
    runs = [skip.start.run for skip in skips]
    last = max(filter(None, (run.start for run in runs)), default=None)
    when = f" ({'last ' if len(runs) > 1 else ''}at {moment(last)})" if last else ""
    packages = list(map(after.catalog.package_of, runs))
    starts = "" if len(set(packages)) == len(runs) else f"{count(len(runs), 'start')} of "
    return f"{starts}{naming(packages)} {what}{when}."
