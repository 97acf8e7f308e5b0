"""A simulated site with a thin night, and what is said of it."""

from catalog_admin.domain.changes.model import MARK_VALUE, Table
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from tests.reloading import (
    ORDERS,
    Site,
    day,
    written,
)

OF_VOLUMES = (Kind.LOW_VOLUME, Kind.HIGH_VOLUME, Kind.REPEATED_LOAD, Kind.RELOAD)


def thin_site(**options):
    """Orders was thin on night 35, and it is now the noon after night 37."""
    return Site(**options).hold_back(ORDERS, 35).nights(0, 38).at(day(37, 12))


def new_values(plan):
    return {edit.key: edit.new[MARK_VALUE] for edit in plan.change.of(Table.MARKS)}


def before_night(site, id, night):
    return written(id, max(site.sources[id].between(day(-9), day(night - 1, 1))))


def findings(site, kinds=OF_VOLUMES):
    return {(each.kind, each.severity) for each in find_all(site.analysis()) if each.kind in kinds}


def states(site, id=ORDERS):
    coverage = site.coverage(ids={id})
    return [gap.recovery for gap in (*coverage.missing, *(thin.gap for thin in coverage.thin))]
