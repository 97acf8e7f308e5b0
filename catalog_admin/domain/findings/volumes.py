"""Loads that moved too little or too much, and high-water marks that have stopped."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from statistics import median

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.times import is_within
from catalog_admin.domain.coverage.gaps import is_fresh, is_made_good
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.losses import REMEMBERED_DAYS, expectation, in_use
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.reloads import awaits_reload, is_reported
from catalog_admin.domain.findings.words import AS_EXPECTED, naming, run_exhibit, sentences
from catalog_admin.domain.ledger.catching_up import Verdict
from catalog_admin.domain.ledger.cells import CAUSES, Cell, LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.holidays import is_day_off, is_widely_kept, is_year_end
from catalog_admin.domain.volumes.marks import MarkState, MarkStatus
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.domain.wording import count, listing, moment

_NAMED = 3


def open_thin(analysis: Analysis) -> dict[int, list[Volume]]:
    """Return the fresh thin loads that nobody has answered for, by package."""
    volumes, found = analysis.volumes, dict[int, dict[int, Volume]]()
    for member in (member for member in _members(analysis) if volumes.odd_of(member.package.id)):
        cells = (c for c in member.cells() if c.state == LoadState.THIN and is_fresh(analysis, c))
        for cell in (c for c in cells if not (member.expectation_of(c) or is_made_good(analysis, c))):
            if cell.run and (load := volumes.odd(cell.run)) and not _is_told_by_reload(analysis, cell):
                found.setdefault(member.package.id, {})[load.run.id] = load
    return {id: [own[run] for run in sorted(own)] for id, own in found.items()}


def _is_told_by_reload(analysis: Analysis, cell: Cell) -> bool:
    """Whether a warning says that its reload may have worked, so that another could load twice."""
    proof = analysis.proofs.of_cell(cell)
    return proof is not None and proof.verdict == Verdict.CANNOT_TELL and is_reported(analysis, proof)


def _members(analysis: Analysis) -> Iterator[Member]:
    return (member for batch in analysis.ledger.batches.values() for member in in_use(analysis, batch))


def low_volumes(analysis: Analysis) -> Iterator[Finding]:
    """Yield a warning for the packages that moved too little, and a note for what is made up."""
    found = open_thin(analysis)
    made_up = {id: thin for id, thin in found.items() if analysis.proofs.was_made_up(thin)}
    if lasting := {id: thin for id, thin in found.items() if id not in made_up}:
        yield thin_finding(
            analysis,
            lasting,
            Severity.WARNING,
            "The loads report success, but the warehouse may lack the rows of those days.",
            _advice(analysis, lasting),
        )
    if made_up:
        yield thin_finding(
            analysis,
            made_up,
            Severity.INFO,
            "A later load moved enough rows to hold them, so the data was probably only late.",
            "Check a dated load, which keeps its thin day.",
        )


def _advice(analysis: Analysis, found: Mapping[int, Sequence[Volume]]) -> str:
    loads = [load for thin in found.values() for load in thin]
    if awaits_reload(analysis, (load.run for load in loads)):
        return "The reload is waiting for a load: run its batch, or let it start as scheduled."
    days = {thin[-1].start.date() for thin in found.values()}
    is_shared = (len(found) >= _NAMED and len(days) == 1) or all(map(is_widely_kept, days))
    return sentences(
        f"Check that the source had data then{', or whether it was a holiday' * is_shared}.",
        words.MARK_STAYED
        if all(map(analysis.volumes.has_kept_marks, loads))
        else "If the rows are there now, reload those days, since the high-water mark may have passed them.",
        AS_EXPECTED,
    )


def thin_finding(
    analysis: Analysis,
    found: Mapping[int, Sequence[Volume]],
    severity: Severity,
    matters: str,
    advice: str,
    ending: str = "",
) -> Finding:
    """Return the finding for each package's thin loads. The package with the most comes first.

    An `ending` closes the summary of loads that are past.
    """
    found = dict(sorted(found.items(), key=lambda each: -len(each[1])))
    names = [analysis.catalog.packages[id].name for id in found]
    cycles = (analysis.ledger.cycle_of(thin[0].run) for thin in found.values())
    said = [
        f"{name} {words.thin_words(thin, cycle.start.date() if cycle else None, has_ended=bool(ending))}"
        for name, thin, cycle in zip(names, found.values(), cycles, strict=True)
    ]
    loads = [load for thin in found.values() for load in thin]
    last = f"{words.rows_words(loads[-1])}, in run {loads[-1].run.id}."
    days = sorted({str(load.start.date()) for load in loads})
    when = f" on {listing(days)}" if ending else ""
    summary = said[0] if len(said) == 1 else f"{listing(names)} moved far fewer rows than usual{when}"
    firsts = (analysis.volumes.spell_of(thin[0].run)[0] for thin in found.values())
    unlisted = [load.start for load in firsts if load.run.id < analysis.catalog.unread.period_from_id]
    return Finding(
        Kind.LOW_VOLUME,
        severity,
        f"{summary}, {ending}." if ending else f"{summary}.",
        sentences(
            *([f"{each}." for each in said[:_NAMED]] if len(said) > 1 else [last]),
            "" if all(load.is_counted or load.broke_off for load in loads) else words.NO_COUNT,
            f"The fall began on or before {min(unlisted).date()}, in runs too old to list."
            if unlisted
            else "",
        ),
        matters,
        advice,
        _evidence(analysis, loads),
        as_expected=_new_levels(analysis, Kind.LOW_VOLUME, found, [LoadState.THIN]),
    )


def high_volumes(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the recent loads that moved too much, other than to make up for lost ones."""
    found: dict[int, list[Volume]] = {}
    for member in _members(analysis):
        stated = (each.at for each, _ in member.expectations if each.kind == Kind.HIGH_VOLUME)
        since = max(stated, default=datetime.min)
        odd = analysis.volumes.odd_of(member.package.id).values()
        recent = (
            load for load in odd if load.is_high and load.start > since and analysis.is_news(load.start)
        )
        extra = (load for load in recent if not _is_reload(analysis, load))
        if own := [load for load in extra if not _catches_up(member, load, analysis.volumes.readings.rows)]:
            found[member.package.id] = own
    if found:
        loads = [load for own in found.values() for load in own]
        yield Finding(
            Kind.HIGH_VOLUME,
            Severity.WARNING if analysis.preferences.unsafe_ids & found.keys() else Severity.INFO,
            f"{naming(analysis.catalog.packages[id] for id in found)} moved far more rows than usual.",
            f"{words.rows_words(loads[-1])}, in run {loads[-1].run.id}.",
            "A mark that was set back, or a join that duplicates, can put rows into the warehouse twice.",
            f"Check the target for duplicates, and the log for a count that was written twice. {AS_EXPECTED}",
            _evidence(analysis, loads),
            as_expected=_new_levels(analysis, Kind.HIGH_VOLUME, found, []),
        )


def _catches_up(member: Member, load: Volume, rows: Mapping[int, int]) -> bool:
    """Whether the cycles just before a load lack about as many rows as it has extra."""
    earlier = range(member.batch.places.number_of(load.run) - 1, -1, -1)
    lacking = len(list(takewhile(lambda n: member.state(n) in {*CAUSES, LoadState.THIN}, earlier)))
    if not lacking or load.band is None or load.band.high is None:
        return False
    before = member.loads.before(load.run.id)[-7:]  # The days made up can be heavier.
    ordinary = median([rows.get(run.id, 0) for run in before] or [0])
    return (load.rows or 0) <= load.band.high * (1 + lacking * max(1, ordinary / load.band.usual))


def _is_reload(analysis: Analysis, load: Volume) -> bool:
    return analysis.proofs.accounts_for(load.run, load.rows or 0, (load.band and load.band.high) or 0)


def holidays(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for the days on which many feeds were as light as on their weekends.

    Unless it is a day off or at the year's end, it may have been an outage, and so is remembered for longer.
    """

    def is_told(start: datetime) -> bool:
        is_sure = is_year_end(start.date()) or is_day_off(start.date(), analysis.volumes.days_off)
        return analysis.is_news(start) or (
            is_within(start, analysis.catalog.now, REMEMBERED_DAYS) and not is_sure
        )

    if loads := [load for load in _odd_loads(analysis) if load.is_holiday and is_told(load.start)]:
        days = sorted({str(load.start.date()) for load in loads})
        yield Finding(
            Kind.LOW_VOLUME,
            Severity.INFO,
            f"The loads of {listing(days)} look like a holiday's.",
            f"{count(len({load.run.package_id for load in loads}), 'package')} fell together.",
            "If it was a working day, the warehouse lacks its rows.",
            "Nothing, if it was a holiday. Otherwise check the source that they share.",
            _evidence(analysis, loads),
        )


def new_days(analysis: Analysis) -> Iterator[Finding]:
    """Yield one note for the recent light loads that were their feed's first on that day of the week."""
    if loads := [load for load in _odd_loads(analysis) if load.is_in_doubt and analysis.is_news(load.start)]:
        packages = (analysis.catalog.packages[load.run.package_id] for load in loads)
        days = sorted({str(load.start.date()) for load in loads})
        yield Finding(
            Kind.LOW_VOLUME,
            Severity.INFO,
            f"{naming(packages)} moved few rows on {listing(days)}, and the catalog cannot tell yet whether "
            "that is usual.",
            "Too few other loads were counted on that day of the week.",
            "If it is no quiet day, the warehouse lacks its rows.",
            "Check that the source had little data then. The next load on that day will show what is usual.",
            _evidence(analysis, loads),
        )


def _odd_loads(analysis: Analysis) -> Iterator[Volume]:
    ids = dict.fromkeys(member.package.id for member in _members(analysis))
    return (load for id in ids for load in analysis.volumes.odd_of(id).values())


def _evidence(analysis: Analysis, loads: Sequence[Volume]) -> list[Exhibit]:
    return [run_exhibit(analysis, v.run, f"{moment(v.start)}: {words.rows_words(v)}") for v in loads]


def _new_levels(
    analysis: Analysis, kind: Kind, package_ids: Iterable[int], causes: Sequence[LoadState]
) -> list[Expectation]:
    return [expectation(analysis, kind, analysis.ledger.members_of(id)[-1], causes) for id in package_ids]


def stuck_marks(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the marks that lie in the future, and one for those that have stopped."""
    retired = {status.package.id for status in analysis.usage.retired}
    in_use = [status for status in analysis.marks if status.mark.package_id not in retired]
    if ahead := [status for status in in_use if status.state == MarkState.IN_FUTURE]:
        yield _stuck_mark(
            analysis,
            ahead,
            Severity.CRITICAL,
            ("is in the future", "are in the future"),
            "A load takes only rows that are newer than its mark, so it passes over all new rows.",
        )
    if stopped := [status for status in in_use if status.state == MarkState.STOPPED]:
        yield _stuck_mark(
            analysis,
            stopped,
            Severity.WARNING,
            ("has stopped", "have stopped"),
            "Each load reads again all rows since the mark. It takes ever longer, and may load rows twice.",
        )


def _stuck_mark(
    analysis: Analysis, found: Sequence[MarkStatus], severity: Severity, verbs: tuple[str, str], matters: str
) -> Finding:
    first = found[0]
    owner = first.package.name if first.package else first.mark.full_name
    return Finding(
        Kind.STUCK_MARK,
        severity,
        f"The high-water mark of {owner} {verbs[0]}."
        if len(found) == 1
        else f"{count(len(found), 'high-water mark')} {verbs[1]}.",
        sentences(*(f"{status.mark.label}: {words.state_words(status)}" for status in found[:_NAMED])),
        matters,
        words.cure_words(first),
        [
            Exhibit(
                status.package,
                status.loads_since[-1] if status.loads_since else analysis.catalog.latest(status.package.id),
                f"{status.mark.label}: {words.state_words(status)}",
            )
            for status in found
            if status.package
        ],
    )


CHECKS = (low_volumes, high_volumes, holidays, new_days, stuck_marks)
