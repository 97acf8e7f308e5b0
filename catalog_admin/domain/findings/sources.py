"""Sources that show too little of the loads for an OK to be trusted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.catalog.rows import Execution, Feature, UnreadLoads
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import run_exhibit, sentences
from catalog_admin.domain.wording import count, listing, moment

SHORTEST_PERIOD = timedelta(days=3)
_ROUNDING = timedelta(seconds=1)
_DAYS_SAMPLED = 30  # with runs, in which to look for missing IDs


@dataclass(frozen=True)
class _Sign:
    """One reason to think that rows were left out."""

    summary: str
    happened: str
    evidence: Sequence[Exhibit] = ()


def incomplete_source(analysis: Analysis) -> Iterator[Finding]:
    """Yield one warning if table exports were filtered, or cut down to a period too short to judge."""
    if analysis.catalog.now_from != NowFrom.LAST_RECORD:
        return  # A server, a capture or a snapshot of either says itself what it leaves out.
    checks = (_packages_without_runs, _runs_without_parents, _short_period)
    if signs := [sign for check in checks if (sign := check(analysis))]:
        yield Finding(
            Kind.INCOMPLETE_SOURCE,
            Severity.WARNING,
            signs[0].summary,
            sentences(*(sign.happened for sign in signs)),
            "A flag, a skip or a failure in the rows that were left out cannot be seen, "
            "and the other findings may be wrong.",
            "Ask for the result of the capture script, or for all of Execution with no WHERE clause.",
            [exhibit for sign in signs for exhibit in sign.evidence],
        )


def unread_loads(analysis: Analysis) -> Iterator[Finding]:
    """Yield a warning if loads log where no rule looks, or a note if they have stopped doing so."""
    everywhere = analysis.catalog.unread_loads
    in_use = [loads for loads in everywhere if not _have_moved(analysis, loads)]
    if not (told := in_use or everywhere):
        return
    names = listing([loads.table for loads in told])
    yield Finding(
        Kind.UNREAD_LOADS,
        Severity.WARNING if in_use else Severity.INFO,
        f"Cannot tell whether the loads in {names} ran."
        if in_use
        else f"Old runs in {names} are not checked.",
        sentences(*map(_what_is_unread, told)),
        "No run there is judged, so a lost load goes unnoticed.",
        sentences(*map(_how_to_check, in_use))
        or "Nothing, if those loads were retired or now log with the others.",
    )


def _have_moved(analysis: Analysis, loads: UnreadLoads) -> bool:
    """Whether an unread table stopped long ago or at the upgrade, or ends with a run that is read."""
    catalog, last = analysis.catalog, loads.last_start
    if last is None or not catalog.executions:
        return False
    if analysis.ledger.retirement.is_long_ago(last):
        return True
    if loads.is_data_factorys:
        return False
    if (copy := catalog.by_id.get(loads.last_id)) and copy.start and abs(copy.start - last) < _ROUNDING:
        return True
    # Only the very first run dates the upgrade. After a purge, a rare load can precede all that is left.
    first = catalog.by_id.get(1) or catalog.by_id.get(loads.last_id + 1)
    return first is not None and first == catalog.executions[0] and last < (first.start or last)


def _what_is_unread(loads: UnreadLoads) -> str:
    clock = " UTC" if loads.is_data_factorys else ""
    last = f"The last started at {moment(loads.last_start)}{clock}." if loads.last_start else ""
    return sentences(loads.words, last, loads.problem)


def _how_to_check(loads: UnreadLoads) -> str:
    if loads.last_start is None:
        return f"Let this login read {loads.table}, to see whether it is in use."
    if loads.is_data_factorys:
        return "Check those pipelines in Data Factory's monitor. Later catalogs log them with the others."
    return (
        f"Export the tables of schema {loads.schema} to a folder of their own, and check that too. "
        "Then rebuild those projects, so that they log with the others."
    )


def _packages_without_runs(analysis: Analysis) -> _Sign | None:
    """A package that is merely unused leaves no trace in the other runs, so it is no sign by itself."""
    catalog = analysis.catalog
    absent = [package for package in catalog.packages.values() if not catalog.runs_of(package.id)]
    if not absent:
        return None
    if not catalog.executions:
        trace = "There is no run at all."
    elif _has_only_childless_batches(catalog):
        trace = "No batch run has any package in it."
    elif _skips_ids_on_most_days(catalog):
        trace = "The execution IDs have holes on most days."
    else:
        return None
    return _Sign(
        f"This export seems to be filtered: it has no runs of {count(len(absent), 'package')}.",
        f"It lists {listing([package.name for package in absent])}, with no runs. {trace}",
        [Exhibit(package, None, "No runs in this export") for package in absent],
    )


def _has_only_childless_batches(catalog: Catalog) -> bool:
    runs = catalog.executions
    return not runs.named_parents and any(catalog.packages[id].declared_as_batch for id in runs.by_package)


def _skips_ids_on_most_days(catalog: Catalog) -> bool:
    """A restart of SQL Server leaves a hole in the IDs too, but only now and then."""
    days, with_holes = set(), set()
    for run, before in pairwise(reversed(catalog.executions[catalog.first_whole_place :])):
        if before.start:
            days.add(before.start.date())
            if run.id - before.id > 1:
                with_holes.add(before.start.date())
        if len(days) > _DAYS_SAMPLED:
            break
    return bool(with_holes) and 2 * len(with_holes) >= len(days)


def _runs_without_parents(analysis: Analysis) -> _Sign | None:
    catalog = analysis.catalog

    def lacks_parent(run: Execution) -> bool:
        parent_id = run.parent_id
        if parent_id is None or parent_id in catalog.by_id:
            return False
        if not max(catalog.unread.copied_from_id, 1) <= parent_id < run.id:
            return False
        # A purge, or an export from some date on, can cut through its oldest batch run.
        return parent_id > _lowest_id(catalog) or run == catalog.latest(run.package_id)

    orphans = [
        run
        for run in reversed(catalog.orphans)
        if run.id >= catalog.unread.period_from_id and lacks_parent(run)
    ]
    if all(analysis.ledger.retirement.is_long_ago(run.start) for run in orphans):
        return None
    missing = count(len({run.parent_id for run in orphans}), "batch run")
    return _Sign(
        f"This export seems to be filtered: it lacks {missing}.",
        f"The parent of {count(len(orphans), 'run')} is not in it.",
        [run_exhibit(analysis, run, f"Its parent, run {run.parent_id}, is missing") for run in orphans],
    )


def _short_period(analysis: Analysis) -> _Sign | None:
    """A history that starts at run 1 is young, and lacks nothing."""
    catalog = analysis.catalog
    if _lowest_id(catalog) <= 1 or catalog.unread.copied_from_id or catalog.unread.period_from_id:
        return None
    first = catalog.first_start
    if first is None or catalog.now - first >= SHORTEST_PERIOD:
        return None
    return _Sign(
        "This export covers too short a period to judge.",
        f"It runs from {moment(first)} to {moment(catalog.now)}, and starts at run {_lowest_id(catalog)}. "
        "Without the earlier runs, a skip cannot be told from a quick load.",
    )


def _lowest_id(catalog: Catalog) -> int:
    return catalog.unread.lowest_id or (catalog.executions[0].id if catalog.executions else 0)


def lacks_settings(catalog: Catalog) -> bool:
    """Whether this is a file that came without the settings."""
    return catalog.now_from != NowFrom.SERVER and not catalog.settings.rows


def what_a_file_lacks(catalog: Catalog) -> list[str]:
    """Return a sentence on each missing table or column that could hide a finding."""
    if catalog.now_from != NowFrom.LAST_RECORD or not catalog.executions:
        return []
    said = []
    if lacks_settings(catalog):
        said.append("It has no settings, so a wrong expiry goes unnoticed.")
    if Feature.ENABLED not in catalog.features:
        said.append("It does not show which packages are disabled.")
    if Feature.ROW_COUNTS not in catalog.features:
        said.append("It has no row counts, so a load that moved no rows goes unnoticed.")
    return said


CHECKS = (incomplete_source, unread_loads)
