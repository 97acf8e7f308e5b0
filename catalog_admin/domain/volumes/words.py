"""Volumes and marks in words."""

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Feature
from catalog_admin.domain.volumes.loads import ThinLoads, Volume
from catalog_admin.domain.volumes.mark_values import reads_as_date
from catalog_admin.domain.volumes.marks import MarkState, MarkStatus
from catalog_admin.domain.wording import count

NO_COUNT = (
    "A load with no row count moved nothing, and the clean-up deleted its zero, unless the package "
    "has stopped logging counts."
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


def rows_words(volume: Volume) -> str:
    """Return "No rows, where about 5,000 are usual"."""
    moved = count(volume.rows, "row") if volume.rows else "No rows" if volume.is_counted else "No row count"
    return f"{moved}, where about {about(volume.band.usual)} are usual" if volume.band else moved


def verdict_words(volume: Volume) -> str:
    if volume.rows is None:
        return "Not counted"
    if volume.is_thin:
        return "Too few" if volume.rows else "No rows"
    if volume.band is None:
        return "Not judged"
    return "More than usual" if volume.rows > volume.band.high else "As expected"


def thin_words(thin: ThinLoads) -> str:
    """Return "moved no rows in its last 6 loads", or "moved 10% of its usual rows on 3 May"."""
    usual = sum(load.band.usual for load in thin.loads if load.band)
    moved = sum(load.rows or 0 for load in thin.loads)
    share = f"{moved / usual:.0%}" if moved >= usual / 100 else "under 1%"
    what = f"{share} of its usual rows" if moved else "no rows"
    first = thin.loads[0].start
    if len(thin.loads) == 1:
        return f"moved {what} on {first.day} {first:%B}"
    return f"moved {what} in {len(thin.loads)} loads since {first.day} {first:%B}"


def state_words(status: MarkStatus) -> str:
    """Return what is wrong with a mark, or "" if nothing is."""
    if status.state == MarkState.IN_FUTURE:
        return f"It holds {status.mark.value}, which is in the future."
    if status.state != MarkState.STOPPED:
        return ""
    return f"It has stayed at {status.mark.value} through {count(len(status.loads_since), 'load')} that moved rows."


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
    return "The catalog hides errors in setting a mark, and never lowers one. Check the value that the load sends."


def about(number: float) -> str:
    """Return a number to two significant digits."""
    return f"{float(f'{number:.2g}'):,.0f}"
