"""Volumes and marks in words."""

from collections.abc import Mapping, Sequence
from datetime import date

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature, Package
from catalog_admin.domain.volumes.mark_values import is_date, reads_as_date
from catalog_admin.domain.volumes.marks import MarkState, MarkStatus
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.domain.wording import count, figure, listing

NO_COUNT = (
    "A load with no row count moved nothing, and the clean-up deleted its zero, unless the package "
    "has stopped logging counts or logged a negative one."
)
MARK_STAYED = (
    "The mark stayed where it was, so the next load reads all that the source has by then. Reload only if "
    "the source got the rows of those days after that load: otherwise a reload could load rows twice."
)
MAY_BE_FULL = (
    "If each load replaces the whole table, nothing is missing: state that it is a full load, beside its "
    "volumes or with volumes --full-load. Otherwise compare the target with the source for those days, and "
    "reload them if it lacks rows."
)
_WITHOUT = {
    Feature.ROW_COUNTS: "the rows that loads moved are unknown",
    Feature.MARKS: "the high-water marks are unknown",
    Feature.MARK_HISTORY: "only a mark's last move is known",
    Feature.SET_ASIDE: "the rows that loads set aside are unknown",
}


def lacking_words(catalog: Catalog, *features: Feature) -> str:
    """Return what cannot be shown for want of these tables, or "" if the catalog has them all."""
    said = [f"There is no {f} table here, so {_WITHOUT[f]}." for f in features if f not in catalog.features]
    remedy = "Grant SELECT on it, or make a new export, capture or snapshot with this version."
    return " ".join([*said, remedy if len(said) == 1 else remedy.replace(" it,", " them,")]) if said else ""


def marks_lacking_words(catalog: Catalog) -> str:
    return lacking_words(catalog, Feature.MARKS) or lacking_words(catalog, Feature.MARK_HISTORY)


def volumes_words(catalog: Catalog, thin: Mapping[int, Sequence[Volume]], days: float) -> str:
    """Return the answer to "What moved too little?"."""
    if Feature.ROW_COUNTS not in catalog.features:
        return "The rows that loads moved are unknown."
    names = [catalog.packages[id].name for id in thin]
    if len(thin) == 1:
        return f"{names[0]} {thin_words(next(iter(thin.values())))}."
    if thin:
        return f"{listing(names)} moved far fewer rows than usual."
    return f"No thin load was found in the last {figure(days)} days."


def package_words(catalog: Catalog, package: Package, volumes: Sequence[Volume]) -> str:
    """Return what the volumes of one package show."""
    if package.id in catalog.batch_ids:
        return f"{package.name} is a batch. Its packages move the rows."
    if all(volume.rows is None for volume in volumes):
        return f"{package.name} has no {'row counts' if volumes else 'real load'} in this period."
    thin = [volume for volume in volumes if volume.is_thin]
    if not thin and all(volume.band is None for volume in volumes):
        return f"{package.name} has too few counted loads to tell what is usual. That takes four."
    said = f"{package.name} {thin_words(thin) if thin else 'has no thin load in this period'}."
    return said if all(volume.is_counted or volume.broke_off for volume in thin) else f"{said} {NO_COUNT}"


def marks_words(catalog: Catalog, statuses: Sequence[MarkStatus]) -> str:
    """Return the answer to "Are the marks moving?"."""
    if Feature.MARKS not in catalog.features:
        return "The high-water marks are unknown."
    states = [status.state for status in statuses]
    faults = [
        f"{number:,} {one if number == 1 else many}"
        for state, one, many in (
            (MarkState.IN_FUTURE, "is in the future", "are in the future"),
            (MarkState.STOPPED, "has stopped", "have stopped"),
        )
        if (number := states.count(state))
    ]
    marks = count(len(states), "high-water mark")
    if faults:
        return f"Of {marks}, {listing(faults)}."
    if states and Feature.ROW_COUNTS not in catalog.features:
        return f"{marks}. Without row counts, one that has stopped cannot be told from a quiet source."
    return f"{marks}, none stopped or in the future." if states else "There are no high-water marks."


def rows_words(volume: Volume) -> str:
    """Return "No rows, where about 5,000 are usual"."""
    said = count(volume.rows, "row") if volume.rows else "No rows" if volume.is_counted else "No row count"
    said += f" for {volume.object_name}" if volume.object_name else ""
    said += f", where about {about(volume.band.usual)} are usual" if volume.band and volume.band.usual else ""
    said += ", and its mark already moved when it broke off" * volume.broke_off
    said += f", and {volume.unwritten:,} read but not written" if volume.unwritten else ""
    return f"{said}, and {volume.set_aside:,} set aside" if volume.set_aside else said


def verdict_words(volume: Volume) -> str:
    if volume.rows is None:
        return "Not counted"
    if volume.broke_off:
        return "Broke off, with its mark moved"
    if volume.is_thin:
        return ("Too few" if volume.rows else "No rows") + (volume.object_name and f": {volume.object_name}")
    if volume.band is None or volume.is_in_doubt:
        return "Cannot tell yet" if volume.band else "Not judged"
    return "Holiday" if volume.is_holiday else "Too many" if volume.is_high else "As expected"


def thin_words(thin: Sequence[Volume], first: date | None = None, *, has_ended: bool = False) -> str:
    """Return "moved no rows in 6 loads since 2026-05-03", or "moved 10% of its usual rows on 2026-05-03".

    `first` is the day of the first one's cycle, which can have begun before midnight.
    """
    first = first or thin[0].start.date()
    if all(load.broke_off for load in thin):
        return f"broke off on {first} after moving its mark, so its retry passed over rows"
    usual = sum(load.band.usual for load in thin if load.band)
    moved = sum(load.rows or 0 for load in thin)
    share = f"{moved / usual:.0%}" if moved >= usual / 100 > 0 else "under 1%"
    what = f"{share} of its usual rows" if moved else "no rows"
    if all(load.object_name for load in thin):
        what += f" for {listing(sorted({load.object_name for load in thin}))}"
    if len(thin) == 1:
        return f"moved {what} on {first}"
    if has_ended:
        return f"moved {what} in {len(thin)} loads between {first} and {thin[-1].start.date()}"
    return f"moved {what} in {len(thin)} loads since {first}" + (
        ", and none in the last" if moved and not thin[-1].rows else ""
    )


def state_words(status: MarkStatus) -> str:
    """Return what is wrong with a mark, or "" if nothing is."""
    if status.state == MarkState.IN_FUTURE:
        return f"It holds {status.mark.value}, which is in the future."
    if status.state != MarkState.STOPPED:
        return ""
    loads = count(len(status.loads_since), "load")
    value = status.mark.value if is_date(status.mark.value) else "one value"  # Others can be customer data.
    return f"It has stayed at {value} through {loads} that moved rows."


def cure_words(status: MarkStatus) -> str:
    if status.state == MarkState.IN_FUTURE:
        return "Correct the date in the source, then set the mark back to its last sound value."
    if status.state != MarkState.STOPPED:
        return ""
    if reads_as_date(status.mark.value) and not status.mark.type_override:
        return (
            "SQL Server can read this number as a date, which stops a mark. Set its DataTypeOverride to "
            "'int', or upgrade a catalog that lacks that column."
        )
    return "Check the value that the load sends: the catalog hides errors, and never lowers a mark."


def about(number: float) -> str:
    """Return a number to two significant digits."""
    return f"{float(f'{number:.2g}'):,.0f}"
