"""Asking SSISDB about unfinished runs, and for errors that the catalog lacks. It fails no read."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, NamedTuple

from sqlalchemy import Table, select

from catalog_admin.db import tables
from catalog_admin.db.read.elsewhere import read_elsewhere
from catalog_admin.db.read.executions import among, in_chunks
from catalog_admin.db.source import Source
from catalog_admin.domain.catalog.catalog import Catalog, NowFrom
from catalog_admin.domain.catalog.rows import Execution, Status
from catalog_admin.domain.catalog.ssisdb import SsisExecution
from catalog_admin.domain.failures.messages import ErrorMessage
from catalog_admin.errors import AdminError
from catalog_admin.work import Work

MOST_ASKED = 500  # executions in one statement, the newest first
_C = tables.execution.c


class Sight(NamedTuple):
    named: int  # runs that name an execution
    seen: int  # those of them that SSISDB shows
    failure: AdminError | None


class SsisdbReader:
    """Remembers what cannot change, so that a quiet refresh takes one statement at most."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._ids: dict[int, int | None] = {}  # ServerExecutionID, by run
        self._ended: dict[Execution, SsisExecution] = {}

    def with_executions(self, catalog: Catalog, work: Work) -> Catalog:
        """Return the catalog with what SSISDB shows of each run that is open or recorded as executing."""
        runs = [run for run in catalog.unusual_runs if run.is_open or run.status == Status.EXECUTING]
        shown = self._executions(catalog, [run for run in runs if run not in self._ended], work)
        if ended := {run.id: run for run, execution in shown.items() if execution.has_ended}:
            # A run that has simply finished since its row was read is not dead.
            unfinished = self._still_unfinished(ended, work)
            for run in ended.values():
                execution = shown.pop(run)
                if run.id in unfinished and not _may_be_newer_than_file(catalog, execution):
                    self._ended[run] = execution
        shown |= {run: self._ended[run] for run in runs if run in self._ended}
        return replace(catalog, ssisdb={run.id: each for run, each in shown.items()}) if shown else catalog

    def first_messages(
        self, catalog: Catalog, runs: Sequence[Execution], work: Work
    ) -> dict[int, ErrorMessage]:
        """Return, by run, the first error that SSISDB has from its package or one inside it."""
        shown = self._executions(catalog, runs, work)
        if not shown:
            return {}
        only = tables.first_ssis_errors(_listed(each.id for each in shown.values()))
        rows = sorted(
            self._read(tables.ssis_message, catalog, only, work), key=itemgetter("event_message_id")
        )
        found = {}
        for run, execution in shown.items():
            family = {catalog.package_of(r).name.casefold(): r for r in (run, *catalog.descendants(run))}
            for row in (row for row in rows if row["operation_id"] == execution.id):
                # A package that fails its validation never logs its start, so the run at the top answers.
                stand_in = None if catalog.parent(run) else run
                if logger := family.get(_package_name(row).casefold(), stand_in):
                    code = "" if row["message_code"] is None else str(row["message_code"])
                    found[run.id] = ErrorMessage(logger.id, code, row["message"] or "", is_from_ssisdb=True)
                    break
        return found

    def execution_ids(self, catalog: Catalog, runs: Iterable[Execution], work: Work) -> dict[Execution, int]:
        """Return the SSISDB execution of each SSIS run that has one. One that names none has its batch's."""
        if not self._source.layout.has(_C.ServerExecutionID):
            return {}
        lines = {
            run: [run.id, *(r.id for r in catalog.ancestors(run))] for run in runs if not run.external_id
        }
        query = select(_C.ExecutionID, _C.ServerExecutionID).where(_C.ServerExecutionID > 0)
        for ids in in_chunks({id for line in lines.values() for id in line} - self._ids.keys()):
            with self._source.connect(work) as connection:
                rows = connection.execute(query.where(among(_C.ExecutionID, ids))).all()
            self._ids |= dict.fromkeys(ids) | {id: int(named) for id, named in rows}
        named = {run: next(filter(None, map(self._ids.get, line)), None) for run, line in lines.items()}
        return {run: id for run, id in named.items() if id}

    def sight(self, catalog: Catalog, work: Work) -> Sight:
        """Return what this login sees in SSISDB of each batch's latest run."""
        latest = [runs[-1] for runs in catalog.top_runs.values()][-MOST_ASKED:]
        if not (named := len(self.execution_ids(catalog, latest, work))):
            return Sight(0, 0, None)
        views = [tables.ssis_execution, tables.ssis_message]
        failure = read_elsewhere(self._source, views, catalog.settings, work, only="1 = 0").failure
        return Sight(named, 0 if failure else len(self._executions(catalog, latest, work)), failure)

    def _executions(
        self, catalog: Catalog, runs: Sequence[Execution], work: Work
    ) -> dict[Execution, SsisExecution]:
        if not (ids := self.execution_ids(catalog, runs, work)):
            return {}
        rows = self._read(tables.ssis_execution, catalog, f"execution_id IN ({_listed(ids.values())})", work)
        by_id = {row["execution_id"]: _execution(row) for row in rows}
        return {
            run: by_id[id]
            for run, id in ids.items()
            if id in by_id
            and by_id[id].can_have_run(map(catalog.package_of, (run, *catalog.ancestors(run))), run.start)
        }

    def _read(self, table: Table, catalog: Catalog, only: str, work: Work) -> list[dict[str, Any]]:
        return read_elsewhere(self._source, [table], catalog.settings, work, only=only).rows.get(table, [])

    def _still_unfinished(self, run_ids: Collection[int], work: Work) -> set[int]:
        query = select(_C.ExecutionID).where(_C.EndTime.is_(None) | (_C.ExecutionStatus == Status.EXECUTING))
        with self._source.connect(work) as connection:
            chunks = (query.where(among(_C.ExecutionID, ids)) for ids in in_chunks(run_ids))
            return {id for chunk in chunks for id in connection.scalars(chunk)}


def _may_be_newer_than_file(catalog: Catalog, execution: SsisExecution) -> bool:
    """Whether it succeeded after the catalog's rows were saved, which so show it open with good reason."""
    is_later = execution.end is not None and execution.end > catalog.now
    return catalog.now_from != NowFrom.SERVER and execution.has_ended_well and is_later


def _listed(ids: Iterable[int]) -> str:
    return ", ".join(map(str, sorted(set(ids))[-MOST_ASKED:]))


def _package_name(row: Mapping[str, Any]) -> str:
    return re.sub(r"(?i)\.dtsx$", "", (row["package_name"] or "").strip())


def _execution(row: Mapping[str, Any]) -> SsisExecution:
    stopped_by = (row["stopped_by_name"] or "").strip()
    return SsisExecution(
        row["execution_id"], row["status"], _package_name(row), stopped_by, row["start_time"], row["end_time"]
    )
