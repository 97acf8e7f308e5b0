"""An earlier file against the open catalog."""

from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.comparison.landmarks import Likeness
from catalog_admin.domain.comparison.states import BeforeAndAfter, compare_states
from catalog_admin.domain.wording import count, moment
from catalog_admin.errors import AdminError
from catalog_admin.service import files
from catalog_admin.service.opening import open_target
from catalog_admin.service.session import Session
from catalog_admin.work import Work


@dataclass(frozen=True)
class FileComparison:
    earlier_name: str
    states: BeforeAndAfter
    doubts: list[str]  # sentences on what the comparison cannot show
    earlier_files: tuple[Path, ...]

    @property
    def period_words(self) -> str:
        before, after = self.states.before.catalog, self.states.after.catalog
        return f'From {moment(before.now)}, in "{self.earlier_name}", to {moment(after.now)}.'


def for_report(analysis: Analysis, at: datetime | None = None) -> Analysis:
    """Return the same answers, or those at a supposed time, in words that stay true when read later."""
    lasting = replace(analysis, catalog=replace(analysis.catalog, for_report=True))
    return lasting.at(at) if at else lasting


def compare_with(session: Session, earlier: Path, work: Work, at: datetime | None = None) -> FileComparison:
    """Compare an earlier file with the session, judging both by what the user has typed for the session."""
    preferences = session.preferences()
    with closing(open_target(earlier, work)) as old:
        likeness = _likeness(old, session, work)
        old.read(work)  # in full, since it is closed before the answers are worked out
        before = replace(old.over(preferences.thresholds.days, work), preferences=preferences)
        doubts = [f"In {old.name}: {doubt}" for doubt in files.origin_of(old).doubts]
        redacted = files.origin_of(old).redacted or files.origin_of(session).redacted
        name, paths = old.name, old.source.files
    latest = session.latest(work).catalog
    _refuse_wrong_order(name, before.catalog, latest)
    days = max((latest.now - before.catalog.now) / timedelta(days=1) + 1, preferences.thresholds.days)
    after = session.over(days, work)
    if likeness != Likeness.SAME_RUNS:
        doubts.append("No run is in both, so it is not certain that they are of the same catalog.")
    if (since := session.source.since) and since > before.catalog.now:
        unseen = count((since - before.catalog.now).days + 1, "day")
        doubts.append(f"The later file starts at {moment(since)}, so most runs of {unseen} are in neither.")
    work.step("Comparing")
    states = compare_states(for_report(before), for_report(after, at), redacted=redacted)
    return FileComparison(name, states, doubts, paths)


def _likeness(old: Session, session: Session, work: Work) -> Likeness:
    later = files.landmarks_of(session, work)
    earlier = files.landmarks_of(old, work, later.runs.keys())
    likeness = earlier.likeness(files.landmarks_of(session, work, earlier.runs.keys()))
    if likeness in (Likeness.DIFFERENT, Likeness.FORKED):
        raise AdminError(
            f'"{old.name}" is of another catalog than "{session.name}".',
            "Their packages or their runs differ. Choose an earlier file of the same catalog.",
        )
    return likeness


def _refuse_wrong_order(name: str, before: Catalog, after: Catalog) -> None:
    old_id, new_id = before.highest_id, after.highest_id
    have_clocks = NowFrom.LAST_RECORD not in (before.now_from, after.now_from)
    is_later = before.now > after.now and (old_id > new_id or (old_id == new_id and have_clocks))
    if is_later and after.now_from != NowFrom.SERVER:
        raise AdminError(
            f'"{name}" is the later of the two: it is as of {moment(before.now)}.',
            "Open that one, and give the other as the earlier file.",
        )
