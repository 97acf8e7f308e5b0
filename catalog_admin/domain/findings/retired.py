"""Notes on what no check looks at: what has retired or been replaced, and what is stated to be expected."""

from collections.abc import Iterator

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import naming
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.history.words import result_words
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.wording import figure, listing, moment


def retired_batches(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for all that counts as retired, but stopped loading or ended badly."""
    retirement = analysis.ledger.retirement
    gone = (status for status in analysis.usage.retired if not retirement.is_replaced(status.package.id))
    if found := [(status, text) for status in gone if (text := _ending(analysis, status))]:
        batches = list(dict.fromkeys(status.batch or status.package for status, _ in found))
        yield Finding(
            Kind.RETIRED_BATCH,
            Severity.INFO,
            f"{listing([batch.name for batch in batches], 2)} {'counts' if len(batches) == 1 else 'count'} "
            "as retired, in whole or in part, but did not end cleanly.",
            f"These have not loaded for {figure(analysis.preferences.thresholds.retired_days)} days and "
            "three cycles, or are stated to be retired.",
            "No check looks at them. If one starts again, it meets whatever it left.",
            "Nothing, if they are no longer needed. Otherwise state the schedule, and the checks apply "
            "again.",
            [Exhibit(status.package, status.latest, text) for status, text in found],
        )


def _ending(analysis: Analysis, status: PackageStatus) -> str | None:
    assert status.latest is not None
    ledger, now = analysis.ledger, analysis.catalog.now
    if status.flag or status.stuck or status.latest.status in (Status.FAILED, Status.ABORTED):
        return f"Last run {result_words(analysis.history, status.latest)}{', flagged' if status.flag else ''}"
    members, batch = ledger.members_of(status.package.id)[-1:], ledger.batches.get(status.package.id)
    if any(member.is_paused(now) for member in (batch.members if batch else members)):
        return None
    if batch and batch.cycles and not batch.cycles[-1].attempts:
        return "Its schedule stopped" if batch.timetable.has_due_times else "It stopped starting"
    if ledger.has_vanished(status.package.id):
        return "Its batch stopped starting it"
    return None if status.package.enabled or status.last_load is None else "Disabled"


def successions(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for the batches and packages whose place others of the same name have lately taken."""
    retirement = analysis.ledger.retirement
    found = [
        status
        for status in analysis.usage.retired
        if retirement.is_replaced(status.package.id)
        and status.latest
        and analysis.is_news(status.latest.start)
    ]
    if found:
        batches = [status.package for status in found if status.batch == status.package]
        yield Finding(
            Kind.RETIRED_BATCH,
            Severity.INFO,
            f"{naming(batches or (status.package for status in found))} now loads under a new name or ID.",
            "Packages of the same names have taken over, as after a redeploy.",
            "The new ones carry on the old ones' cycles, and owe the same loads.",
            "Nothing, if that was meant. Name the dated loads and unsafe packages again under their new IDs.",
            [Exhibit(status.package, status.latest, "Replaced") for status in found],
        )


def stated_as_expected(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for the statements that are recent, or still keep a package from being checked."""
    packages, now = analysis.catalog.packages, analysis.catalog.now

    def is_in_force(each: Expectation) -> bool:
        members = analysis.ledger.members_of(each.package_id)
        is_paused = each.has_stopped and any(member.is_paused(max(now, each.at)) for member in members)
        return bool(members) and (analysis.is_news(each.at) or is_paused) and not _is_retired(analysis, each)

    def exhibit(each: Expectation) -> Exhibit:
        what = (
            "Owes nothing until it loads again" if each.has_stopped else "Its losses until then are accepted"
        )
        what = "Its volume then is the expected one" if each.is_of_volume else what
        what = f"Its thin loads until {each.until.date()} are accepted" if each.until else what
        said = f"{what}. Stated at {moment(each.at)}" + (f" by {each.by}" if each.by else "")
        return Exhibit(packages[each.package_id], None, f"{said}: {each.note}" if each.note else said)

    if found := list(filter(is_in_force, analysis.preferences.expected)):
        yield Finding(
            Kind.AS_EXPECTED,
            Severity.INFO,
            f"The missing loads of {naming(packages[each.package_id] for each in found)} are as expected.",
            "Someone said that this is how it is now, which ended a finding.",
            "No check reports those loads. Any new loss is reported.",
            "Nothing, while that holds. Otherwise take it back.",
            list(map(exhibit, found)),
            as_expected=found,
        )


def _is_retired(analysis: Analysis, expected: Expectation) -> bool:
    return analysis.ledger.retirement.is_retired(expected.package_id)


CHECKS = (retired_batches, successions, stated_as_expected)
