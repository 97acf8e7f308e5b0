"""Finding the names in destinations' limits that match nothing, and so keep alerts from someone."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError
from catalog_admin.service.alerts.checking import Checked
from catalog_admin.service.alerts.sending import AlertDestination
from catalog_admin.service.alerts.targets import labels_of
from catalog_admin.service.user_data import alert_setup, profiles
from catalog_admin.service.user_data.alert_setup import AlertSetup

_CORRECT = f"Correct its limit under Alerts > Set up alerts, or in {alert_setup.VARIABLE}."


def faults_in_limits(
    destinations: Sequence[AlertDestination], results: Sequence[Checked], setup: AlertSetup
) -> Iterator[AdminError]:
    """Yield a fault for each limit that names a catalog or a batch that is not there."""
    limited = [each for each in destinations if each.scope.catalogs or each.scope.batches]
    if not limited or not results:
        return
    saved = []
    with suppress(AdminError):  # That is reported where the watched ones are read.
        saved = profiles.load()
    here = frozenset[str]().union(*(labels_of(checked.target) for checked in results))
    elsewhere = [labels_of(p) for p in saved if setup.watches(p) and here.isdisjoint(labels_of(p))]
    for each in limited:
        if names := _unknown_catalogs(each.scope.catalogs, here.union(*map(labels_of, saved))):
            yield _fault(each, names, "no watched or saved catalog")
        own = [checked.standing for checked in results if each.scope.has_catalog(labels_of(checked.target))]
        if not own or any(map(each.scope.has_catalog, elsewhere)):
            continue
        if names := each.scope.unknown_batches(own):
            yield _fault(each, names, "no batch in use")


def _unknown_catalogs(labels: frozenset[str], known: Collection[str]) -> list[str]:
    """Return the names that match nothing. A connection that was only renamed is known by its place."""
    prefix = alert_setup.name_label("")
    names = {label for label in labels if label.startswith(prefix)}
    if (places := labels - names) and places.issubset(known):
        return []
    return sorted(label.removeprefix(prefix) for label in names.difference(known))


def _fault(destination: AlertDestination, names: Sequence[str], what: str) -> AdminError:
    quoted = listing([f'"{name}"' for name in names], 10)
    return AdminError(
        f"{destination.name} may be missing alerts: its limit has {quoted}, and {what} is called so.",
        _CORRECT,
    )
