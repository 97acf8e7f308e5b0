"""What the demo's DBA has told the program, which no catalog holds."""

from datetime import timedelta

from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.demo.story import (
    DAYS,
    DISABLED,
    DISABLED_NIGHTS_AGO,
    REGENERATED_NIGHTS_AGO,
    REMOVED,
    last_night,
)
from catalog_admin.domain.demo.warehouse import NIGHTLY
from catalog_admin.domain.ledger.cells import LoadState
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.preferences import Preferences

_ALLOWED = timedelta(hours=2, minutes=27)  # which the creeping load will exceed within a month
_DATED_LOAD = "FACT_StockSnapshot"  # A failure that nobody reran left it without one night.
_NOTICED_AFTER = timedelta(hours=13)
_WHY, _WHO = "The old exports are being phased out.", "dba"
_PHASED_OUT = (  # each with the finding that it raised
    (REMOVED, REGENERATED_NIGHTS_AGO, "lost_load", LoadState.DROPPED),
    (DISABLED, DISABLED_NIGHTS_AGO, "disabled_package", LoadState.IDLE),
)


def stated_for(catalog: Catalog) -> Preferences:
    """Return a deadline for the nightly batch, one dated load, and that the old exports may stop."""
    night, batch_id = last_night(catalog.now), catalog.find_package(NIGHTLY).id
    since = (night - timedelta(days=DAYS - 1)).date()
    backfill = Backfill().with_dated_loads([catalog.find_package(_DATED_LOAD).id], since)
    expected = tuple(
        Expectation(
            catalog.find_package(name).id,
            batch_id,
            kind,
            night - timedelta(days=nights_ago) + _NOTICED_AFTER,
            frozenset({cause}),
            has_stopped=True,
            note=_WHY,
            by=_WHO,
        )
        for name, nights_ago, kind, cause in _PHASED_OUT
    )
    return Preferences(backfill=backfill, expected=expected).with_stated(
        batch_id, deadline=(night + _ALLOWED).time()
    )
