"""What the demo's DBA has told the program, which no catalog holds."""

from datetime import timedelta

from catalog_admin.domain.backfill import Backfill
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.demo.story import DAYS, last_night
from catalog_admin.domain.demo.warehouse import NIGHTLY
from catalog_admin.domain.preferences import Preferences

_ALLOWED = timedelta(hours=2, minutes=15)  # which the creeping load will exceed within a month
_SNAPSHOT = "FACT_StockSnapshot"  # A failure that nobody reran left it without one night.


def stated_for(catalog: Catalog) -> Preferences:
    """Return a deadline for the nightly batch, and one dated snapshot."""
    night = last_night(catalog.now)
    since = (night - timedelta(days=DAYS - 1)).date()
    backfill = Backfill().with_snapshots([catalog.find_package(_SNAPSHOT).id], since)
    return Preferences(backfill=backfill).with_stated(
        catalog.find_package(NIGHTLY).id, deadline=(night + _ALLOWED).time()
    )
