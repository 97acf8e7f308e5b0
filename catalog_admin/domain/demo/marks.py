"""The demo's high-water marks, its thin and reloaded nights, and the rows that one load sets aside."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import pairwise
from random import Random

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove, RowCount

SEED = 15  # not the story's, so that these leave its runs as they are
_INCREMENTAL = "Customer Order OrderLine Invoice Payment Shipment Return GL_Journal GL_BankStatement"
_DAY = timedelta(days=1)
_SYSTEMS = {"STG": "ERP", "GL": "Ledger", "Web": "Web"}
_STOPPED, _STOPPED_LOADS = "STG_GL_BankStatement", 6
_THIN, _THIN_LOADS, _THIN_SHARE = "CPY_Web_Basket", 2, 0.06
_RELOADED_LOADS_AGO = 16  # It read the thin night before it again, after its mark was set back by hand.
_SETS_ASIDE, _SETS_ASIDE_CHANCE = "STG_Address", 0.25


@dataclass(frozen=True)
class DemoMarks:
    marks: list[Mark]
    moves: list[MarkMove]


def invent_marks(catalog: Catalog) -> DemoMarks:
    random, found = Random(SEED), DemoMarks([], [])
    for id, name in enumerate([*(f"STG_{each}" for each in _INCREMENTAL.split()), _THIN], 1):
        *_, prefix, entity = name.split("_")
        loads, system = _loads(catalog, name), _SYSTEMS[prefix]
        value, before = "1900-01-01", None
        for run in loads[:-_STOPPED_LOADS] if name == _STOPPED else loads:
            assert run.start is not None
            newest = run.start - timedelta(seconds=random.uniform(60, 7200))
            value, before = newest.isoformat(" ", "milliseconds"), value
            if name == _THIN and run == loads[-_RELOADED_LOADS_AGO]:
                before = found.moves[-1].previous_value
            found.moves.append(MarkMove(id, value, before, run.id, run.package_id, run.end))
        last = found.moves[-1]
        source = f"dbo.{entity}.ModifiedDate"
        setter = (last.execution_id, last.package_id, last.time)
        found.marks.append(Mark(id, system, source, "LastLoadDate", value, before, *setter))
    found.moves.sort(key=lambda move: move.execution_id or 0)
    return found


def with_thin_loads(catalog: Catalog, counts: Iterable[RowCount]) -> list[RowCount]:
    loads = _loads(catalog, _THIN)
    thin = [loads[-_RELOADED_LOADS_AGO - 1], *loads[-_THIN_LOADS:]]
    shares = {run.id: _THIN_SHARE for run in thin} | {loads[-_RELOADED_LOADS_AGO].id: 2}
    for entity in _INCREMENTAL.split():  # After a lost night, these catch up.
        for before, load in pairwise(_loads(catalog, f"STG_{entity}")):
            if before.start and load.start and (nights := round((load.start - before.start) / _DAY)) > 1:
                shares[load.id] = nights
    return [replace(c, rows=int((c.rows or 0) * shares.get(c.execution_id, 1))) for c in counts]


def invent_set_aside(catalog: Catalog) -> list[RowCount]:
    random = Random(SEED)
    unlucky = [run for run in _loads(catalog, _SETS_ASIDE) if random.random() < _SETS_ASIDE_CHANCE]
    return [RowCount(run.id, _SETS_ASIDE, "SoftError", random.randint(1, 40)) for run in unlucky]


def _loads(catalog: Catalog, name: str) -> list[Execution]:
    return [run for run in catalog.runs_of(catalog.find_package(name).id) if run.id in catalog.counted]
