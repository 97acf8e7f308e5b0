from dataclasses import replace

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Mark
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.findings.volumes import open_thin
from catalog_admin.domain.volumes.needs import Readings
from tests.support import catalog_of, row


def nightly(moved, **read):
    """None is a count that the clean-up has deleted."""
    catalog = catalog_of(*(row(n + 1, 1, start=24 * n + 1) for n in range(len(moved))))
    return Analysis(
        catalog, readings=Readings({n + 1: m for n, m in enumerate(moved) if m is not None}, **read)
    )


def with_mark(analysis, package_id=1, run_id=None, value="2026-06-01"):
    """Return the analysis with a mark that a package last set in a run, by default in the latest."""
    run_id = run_id or analysis.catalog.highest_id
    mark = Mark(1, "ERP", "Orders", "Last", value, "2026-05-31", run_id, package_id)
    return replace(analysis, catalog=replace(analysis.catalog, marks=[mark]))


def thin_ids(analysis):
    return [load.run.id for found in open_thin(analysis).values() for load in found]


def usual(nights):
    return [1000 + 37 * (n % 5) for n in range(nights)]


def reported(analysis):
    found = [each for each in find_all(analysis) if each.kind in ("low_volume", "old_gap")]
    return [(each.kind, each.severity, [exhibit.run.id for exhibit in each.evidence]) for each in found]


def varying(nights):
    return [1000 + 37 * (n * n % 7) for n in range(nights)]
