"""Recent skips, without the read of all older history that a status needs."""

from functools import partial

from catalog_admin.db.read.reader import read_catalog
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.history.skips import Skip
from catalog_admin.domain.recent_skips import packages_concerned, recent_skips
from catalog_admin.service.following import USUAL_DAYS, with_retries
from catalog_admin.service.reading import restart_window_of
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import preferences
from catalog_admin.work import Work


def read_skips(
    session: Session, work: Work, days: float | None, restart_window_hours: float | None = None
) -> tuple[Catalog, list[Skip]]:
    """The catalog is good for these skips only. Its schedules and usual times are a status's own."""
    period, only = days and max(days, USUAL_DAYS), partial(packages_concerned, days=days)
    catalog = with_retries(work, lambda: read_catalog(session.source, work, period, only=only))
    work.step("Working out the answers")
    hours = restart_window_hours or restart_window_of(preferences.load(session.identity))
    return catalog, recent_skips(catalog, days, hours)
