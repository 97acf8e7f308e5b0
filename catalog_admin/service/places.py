"""Finding the packages, batches, runs and nights that a few typed words name."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from enum import StrEnum

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.catalog.run_lookup import RunName
from catalog_admin.domain.history.words import result_name
from catalog_admin.domain.ledger.cells import CycleOutcome
from catalog_admin.domain.wording import moment

MOST_PLACES = 50
LONGEST_SEARCH = 2000  # characters, which leaves room for a Data Factory link
_DAYS_AGO = {"today": 0, "yesterday": 1}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# Day and month in figures alone are not read, since their order differs between countries.
_DATE = re.compile(
    rf"(?<!\S)(?:(?P<iso>\d{{4}}[-/]\d\d?[-/]\d\d?)(?:[ t]\d\d?:\d\d[\d:.]*)?|(?P<word>today|yesterday)"
    rf"|(?P<day>\d\d?) (?P<month>{'|'.join(_MONTHS)})[a-z]*(?: (?P<year>\d{{4}}))?(?: \d\d?:\d\d)?)(?!\S)"
)


class PlaceKind(StrEnum):
    BATCH = "Batch"
    PACKAGE = "Package"
    RUN = "Run"  # named by its ID
    DATED_RUN = "Run on a date"
    NIGHT = "Night"  # which has no run to show


@dataclass(frozen=True)
class Place:
    kind: PlaceKind
    words: str
    package_id: int | None = None
    run_name: str = ""  # an execution ID, or whatever may name a run that is too old to have been read
    night: datetime | None = None


def find_places(analysis: Analysis, text: str) -> list[Place]:
    """Return the best matches first. A date finds that day's batch runs, or those of the packages named."""
    catalog, text = analysis.catalog, " ".join(text.casefold().split())
    if not text:
        return []
    if (found := _DATE.search(text)) and (day := _day_of(found, catalog.now.date())):
        return _places_on(analysis, day, _DATE.sub("", text, count=1).split())[:MOST_PLACES]
    places = [_package_place(catalog, package) for package in _named(catalog, text.split())[:MOST_PLACES]]
    name = RunName(text.removeprefix("run ").removeprefix("#"))
    if name.number is None and not name.guids:
        return places
    if run := name.find_in(catalog):
        return [_run_place(analysis, run, PlaceKind.RUN), *places]
    shown = name.guids[0] if name.number is None else name.number
    return [*places, Place(PlaceKind.RUN, f"Look for run {shown}", None, name.text)]


def _day_of(found: re.Match[str], today: date) -> date | None:
    """Return the date, if it exists. Without a year it is the latest such day up to today."""
    if found["word"]:
        return today - timedelta(days=_DAYS_AGO[found["word"]])
    with suppress(ValueError):
        if found["iso"]:
            return datetime.strptime(found["iso"].replace("/", "-"), "%Y-%m-%d").date()
        month, day = _MONTHS.index(found["month"]) + 1, int(found["day"])
        latest_year = today.year if (month, day) <= (today.month, today.day) else today.year - 1
        return date(int(found["year"] or latest_year), month, day)
    return None


def _named(catalog: Catalog, words: Sequence[str]) -> list[Package]:
    """Return the packages whose full name holds every word: an exact name first, then batches."""
    typed = " ".join(words)

    def rank(package: Package) -> tuple[bool, bool, bool, str]:
        name = package.name.casefold()
        return name != typed, typed not in name, package.id not in catalog.batch_ids, name

    names = ((package, package.full_name.casefold()) for package in catalog.packages.values())
    return sorted((package for package, name in names if all(word in name for word in words)), key=rank)


def _places_on(analysis: Analysis, day: date, words: Sequence[str]) -> list[Place]:
    """Return a day's nights that never started and then its runs, or for want of both the day in History."""
    catalog, ledger = analysis.catalog, analysis.ledger
    named = _named(catalog, words)[:MOST_PLACES] if words else []
    batches = dict.fromkeys(ledger.batch_of(p.id) for p in named) if words else ledger.batches.values()
    first, last = datetime.combine(day, time.min), datetime.combine(day, time.max)
    places = []
    for batch in filter(None, batches):
        numbers = (n for n in batch.numbers_between(first, last) if batch.outcome(n) == CycleOutcome.MISSED)
        if dues := [batch.cycles[number].start for number in numbers]:
            more = f", and {len(dues) - 1:,} more" if len(dues) > 1 else ""
            said = f"{batch.package.name}  ·  {moment(dues[0])}{more}  ·  Never started"
            places.append(Place(PlaceKind.NIGHT, said, batch.package.id, night=dues[0]))
    places += (
        _run_place(analysis, run, PlaceKind.DATED_RUN) for run in _runs_on(catalog, day, words)[:MOST_PLACES]
    )
    if places or day > catalog.now.date() or (words and not named):
        return places
    id, name = (named[0].id, f" of {named[0].name}") if named else (None, "")
    return [Place(PlaceKind.NIGHT, f"Look for {day} in the history{name}", id, night=min(last, catalog.now))]


def _runs_on(catalog: Catalog, day: date, words: Sequence[str]) -> list[Execution]:
    if words:
        histories: list[Sequence[Execution]] = [
            catalog.runs_of(package.id) for package in _named(catalog, words)[:MOST_PLACES]
        ]
    else:
        histories = list(catalog.top_runs.values())
    runs = [run for history in histories for run in history if run.start and run.start.date() == day]
    # With no name, each batch's first run comes before any second, so that an hourly batch hides no other.
    firsts = {run.package_id: run.id for run in reversed(runs)}
    return runs if words else sorted(runs, key=lambda run: (run.id != firsts[run.package_id], run.id))


def _package_place(catalog: Catalog, package: Package) -> Place:
    kind = PlaceKind.BATCH if package.id in catalog.batch_ids else PlaceKind.PACKAGE
    return Place(kind, f"{package.name}  ·  {kind} in {package.project}", package.id)


def _run_place(analysis: Analysis, run: Execution, kind: PlaceKind) -> Place:
    parts = [
        analysis.catalog.package_of(run).name,
        moment(run.start) if run.start else "",
        result_name(analysis.history, run),
        f"Run {run.id}",
    ]
    return Place(kind, "  ·  ".join(filter(None, parts)), run.package_id, str(run.id))
