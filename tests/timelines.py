"""Batch runs written as times, for the tests of precedence."""

from catalog_admin.db.read import reader
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.precedence.timeline import build_timeline
from tests.support import at, catalog_of

BATCH = 1


def batch_run(id, *children, day=0, codes="S/P", seconds=None, batch=BATCH):
    """A run from 01:00. A child is (package, start, end) in seconds, and perhaps its codes. IDs count on."""

    def made(id, parent, package, start, end, codes="S/P"):
        times = (None if s is None else at(24 * day + 1, s) for s in (start, end))
        return Execution(id, parent, package, *codes.split("/"), *times)

    last = max((child[2] or 0 for child in children), default=0) if seconds is None else seconds
    own = made(id, None, batch, 0, None if codes.startswith("E") else last, codes)
    return [own, *(made(id + n, id, *child) for n, child in enumerate(children, 1))]


def article_catalog():
    """The worked example of the vendor's article on observed precedence."""
    names = ["Nightly", "STG_Customer", "STG_Order", "HUB_Customer", "SAT_Customer"]
    rows = batch_run(10, (2, 0, 190), (3, 0, 465), (4, 195, 260), (5, 265, 360))
    return catalog_of(*rows, packages=[Package(id, "DW", name) for id, name in enumerate(names, 1)])


def read_in_part(monkeypatch):
    """200 nights of a small batch, which will be read as a large catalog is: the recent part only."""
    monkeypatch.setattr(reader, "WHOLE_ROWS", 10)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 10)
    nights = (batch_run(3 * day + 1, (2, 0, 60), (3, 70, 99), day=day) for day in range(200))
    return catalog_of(*(made for night in nights for made in night))


def evidence_of(catalog):
    reading = Analysis(catalog)
    return reading.batch_runs


def timeline_of(catalog, run_id=None):
    batch_runs = evidence_of(catalog)
    return build_timeline(batch_runs, catalog.by_id[run_id] if run_id else batch_runs.default_run(BATCH))
