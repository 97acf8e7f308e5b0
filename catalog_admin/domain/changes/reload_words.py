"""A reload's plan in words. None of them quotes a mark's value, which can be customer data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Mark, Package
from catalog_admin.domain.changes.reload_needs import Need, Needs
from catalog_admin.domain.changes.reload_steps import ByHand, ToRun
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.coverage.proof_words import about, rows_by_run
from catalog_admin.domain.coverage.words import coverage_notes
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.set_back import Reloading
from catalog_admin.domain.wording import count, listing, moment

_MOST_NAMED = 8

NO_MARK = (
    "The catalog shows no mark for it. A full load is whole once its source is. "
    "Otherwise backfill those days, and tick them off."
)
NO_VALUE = "No value was given for its mark."
DISABLED = "It is disabled, and loads nothing until it is enabled."
DROPPED = "Its batch no longer starts it. Put it back, or run it alone."
BUILT_ON_BAD_INPUT = "It is a dated load, and may have been built on the bad input. Check those days."
KEEPS_ITS_FLAG = "It is unsafe to repeat, so it keeps its flag and will skip what is reloaded before it."
MAY_HAVE_LOADED = (
    "It is unsafe to repeat, and may hold rows of the cycle that it lost. Check before you run it."
)
FAR_ENOUGH_BACK = "with a mark that is far enough back already"


def dated_load(cycles: Sequence[datetime]) -> str:
    days = _dates(cycles)
    todo = f"Backfill {days}, and tick that off." if days else "Backfill those days."
    return f"It is a dated load, so no mark brings a day back. {todo}"


def unsafe(runs: Sequence[Execution], in_doubt: Sequence[datetime]) -> str:
    doubt = f"The catalog cannot tell whether it caught up on {_dates(in_doubt)}. Tick off what is whole. "
    return (
        f"{doubt * bool(in_doubt)}It is unsafe to repeat. First delete what it has loaded since. "
        f"{rows_by_run(runs)} Then reload it, allowing unsafe packages (--repeat-unsafe)."
    )


def left_out(need: Need, has_marks: bool) -> str:
    if need.lost_days and not has_marks:
        return "with no mark, and loaded since (which fills no dated load)"
    return "made up for already" if need.has_faults else "with no bad load in those days"


def title(dates: DateRange, members: Sequence[Member]) -> str:
    distinct = list(dict.fromkeys(member.package for member in members))
    return (
        f"Reload {distinct[0].name if len(distinct) == 1 else count(len(distinct), 'package')} {_days(dates)}"
    )


def no_data(coverage: Coverage) -> tuple[str, str]:
    """Return the title and the remedy for a period in which the chosen packages owed nothing."""
    return (
        f"There is nothing to reload: no load of those packages was due {_days(coverage.dates)}.",
        " ".join(
            [*coverage_notes(coverage), "Check the dates. History, or the gaps command, shows the cycles."]
        ),
    )


def values_needed(marks: Mapping[Mark, datetime]) -> tuple[str, str, str]:
    """Return the title, the remedy and the details for marks whose earlier values are not on record."""
    named = [f"mark {mark.id} ({mark.label}) before {moment(time)}" for mark, time in marks.items()]
    return (
        f"The history of moves does not show the value of {listing(named)}.",
        "Give each with --mark ID=VALUE, or one for all with --mark all=VALUE. An empty value leaves a "
        "package out. Moves are logged while the setting AuditConfigVariable is Y.",
        "\n".join(named) if len(named) > 3 else "",
    )


def read_again(catalog: Catalog, reloads: Sequence[Reloading]) -> list[str]:
    """Return what the next loads will read again, by the day from which they do."""
    said = []
    for day, own in sorted(grouped(reloads, lambda each: each.since.date()).items()):
        again, missing = (sum(r.again for e in own for r in e.rows[:1]), sum(map(_missing, own)))
        rows = [f"{count(again, 'row')} that were loaded before"] * bool(again)
        rows += [f"{about(missing)} that seem to be missing"] * bool(missing)
        counted = f": {listing(rows)}" if rows and all(each.rows for each in own) else ""
        names = _names(catalog.packages[each.package_id] for each in own)
        said.append(f"{names} will read everything again from the load of {day} up to now{counted}.")
    return said


def warnings(
    needs: Needs,
    reloaded: Sequence[Package],
    by_hand: Sequence[ByHand],
    later: Sequence[Member],
    asked: Reload,
) -> Iterator[str]:
    ids, unsafe_ids = {package.id for package in reloaded}, needs.analysis.preferences.unsafe_ids
    yield from coverage_notes(needs.coverage)[: bool(needs.coverage.unread_until)]
    if needs.looks_whole and reloaded:
        yield "No load of those days is missing or thin, so all of them are taken as bad."
    if reloaded:
        yield "Rows that were loaded before are read again. A load with no duplicate check adds them twice."
    if unsafe := [package for package in reloaded if package.id in unsafe_ids and asked.repeat_unsafe]:
        yield f"Unsafe to repeat, and reloaded as you asked: {_names(unsafe, len(unsafe))}."
    if held_back := [each.package for each in by_hand if each.is_unsafe]:
        yield f"Unsafe to repeat, and so left as they are: {_names(held_back, len(held_back))}."
    yield from _reach_warnings(needs, ids)
    if downstream := [member.package for member in later if needs.marks_of(member)]:
        yield (
            f"These run later, and their marks are not set back: {_names(downstream)}. "
            "Reload them too if they pick up the reloaded rows by a date of the source."
        )


def _reach_warnings(needs: Needs, ids: set[int]) -> Iterator[str]:
    """Yield where the reload of these packages may reach back too far, or not far enough."""
    if in_doubt := [n.member.package for n in needs.all if n.days_in_doubt and n.member.package.id in ids]:
        yield f"The catalog cannot tell whether these caught up, so they reach back: {_names(in_doubt)}."
    if later_on := [package for package in needs.whole_at_first if package.id in ids]:
        yield (
            f"The first of these days look whole, and are not read again: {_names(later_on)}. "
            "If rows are missing there, take every load of those days as bad (--all)."
        )
    if earlier := needs.bad_before:
        yield f"The load before these days was thin too, and is not read again: {_names(earlier)}."
    if holidays := needs.holidays:
        yield (
            f"The light loads of {listing(list(map(str, holidays)))} look like a holiday's, and do not count "
            "as bad. If rows are missing there, take every load of those days as bad (--all)."
        )


def steps(to_run: Sequence[ToRun], by_hand: Sequence[ByHand]) -> list[str]:
    """Return what the user has to do, since this program starts no loads."""
    return [
        *(f"{number}. {run_advice(step)}" for number, step in enumerate(to_run, 1)),
        *(
            f"By hand, {_names(each.package for each in own)}: {reason}"
            for reason, own in grouped(by_hand, lambda each: each.reason).items()
        ),
    ]


def run_advice(step: ToRun) -> str:
    name, due = step.batch.name, step.next_start and moment(step.next_start)
    after = f" after {step.after.name}" if step.after else ""
    if not step.repeats:
        wait = f", or let it start at {due}" if due and not after else ""
        return f"Run {name}{after}{wait if step.packages else ', since it ran on the bad input'}."
    twice = f"A start now would load {_names(step.repeats, len(step.repeats))} twice"
    if due:
        return f"Let {name} start{after or f' at {due}'} as scheduled. {twice}."
    return f"Run only {_names(step.packages) or 'the other packages'} of {name}{after}. {twice}."


def _missing(reload: Reloading) -> int:
    return sum(each.missing for each in reload.rows)


def _dates(cycles: Sequence[datetime]) -> str:
    return listing(list(dict.fromkeys(str(cycle.date()) for cycle in cycles)), 5)


def _days(dates: DateRange) -> str:
    return f"on {dates.first}" if dates.first == dates.last else f"from {dates.first} to {dates.last}"


def _names(packages: Iterable[Package], most: int = _MOST_NAMED) -> str:
    return listing([package.name for package in packages], most)
