"""From a request to the rows that it changes."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.known_settings import find_setting, value_to_store
from catalog_admin.domain.catalog.rows import Execution, Feature, Mark, NextLoad, Package, Status
from catalog_admin.domain.changes.marks import find_mark
from catalog_admin.domain.changes.model import (
    ENABLED,
    END,
    MARK_VALUE,
    NEXT_LOAD,
    STATUS,
    VALUE,
    Change,
    Edit,
    Table,
    Value,
)
from catalog_admin.domain.changes.requests import ClearFlags, CloseRuns, Disable, Enable, SetMark, SetSettings
from catalog_admin.domain.start import executing_rows
from catalog_admin.domain.volumes.mark_values import value_to_set
from catalog_admin.domain.wording import count, listing
from catalog_admin.errors import AdminError


@dataclass(frozen=True)
class LeftOut:
    name: str
    reason: str
    forbidden: bool = False  # rather than already as wanted


@dataclass(frozen=True)
class Plan:
    change: Change
    left_out: tuple[LeftOut, ...] = ()
    consequences: Sequence[str] = ()  # these two besides those that the change itself shows
    warnings: Sequence[str] = ()

    @property
    def left_out_words(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for item in self.left_out:
            names.setdefault(item.reason, []).append(item.name)
        return [f"Left out, {reason}: {listing(members)}." for reason, members in names.items()]

    @property
    def steps(self) -> list[str]:
        """What is left for the user to do afterwards."""
        return []

    @property
    def forbidden(self) -> bool:
        """Whether everything that was asked for is forbidden."""
        return not self.change.edits and bool(self.left_out) and all(i.forbidden for i in self.left_out)


def plan(
    catalog: Catalog, request: SetSettings | ClearFlags | Enable | Disable | CloseRuns | SetMark
) -> Plan:
    match request:
        case SetSettings():
            return _plan(catalog, _settings(catalog, request), _settings_title)
        case ClearFlags():
            found = (_clear(catalog, package) for package in _packages(catalog, request.package_ids))
            return _plan(
                catalog, found, lambda edits: f"Clear {_name_or_count(edits, 'flag', 'the flag of ')}"
            )
        case Enable() | Disable():
            verb = "Enable" if isinstance(request, Enable) else "Disable"
            switched = _switch(catalog, request.package_ids, isinstance(request, Enable))
            return _plan(catalog, switched, lambda edits: f"{verb} {_name_or_count(edits, 'package')}")
        case CloseRuns():
            return _plan(catalog, _close(catalog, request.execution_ids), _closing_title)
        case SetMark():
            return _plan(
                catalog, [_set_mark(catalog, request)], lambda edits: f"Set the mark {edits[0].name}"
            )


def plan_undo(catalog: Catalog, done: Change, entry: int) -> Plan:
    """Return the plan that reverses a change. Packages whose runs it changed must not have started since."""
    for edit in done.of(Table.MARKS):
        if running := running_load(catalog, edit.package_id):
            raise AdminError(
                f"Change {entry} cannot be undone now, {running}.", "Undo it once that has ended."
            )
    change = guarded_change(catalog, f"Undo change {entry}: {done.title}", [e.reversed() for e in done.edits])
    then = {e.package_id: done.latest[e.package_id] for e in done.of(Table.RUNS) if e.package_id is not None}
    return Plan(replace(change, latest={**change.latest, **then}, undoes=entry))


def can_clear(run: Execution | None) -> bool:
    """Whether a package's latest run has a flag that can be cleared."""
    return run is not None and run.carries_flag and not run.is_open


def can_close(run: Execution) -> bool:
    """Whether the run is open or Executing (E), which makes starts abort even if it has an end time."""
    return run.is_open or run.status == Status.EXECUTING


def members(catalog: Catalog, batch: Package) -> set[int]:
    """Return the IDs of a batch, of the packages that last ran in it, and of their own children."""
    found = {batch.id}
    for package_id in catalog.packages:
        latest = catalog.latest(package_id)
        inside = latest and any(run.package_id == batch.id for run in catalog.ancestors(latest))
        if inside or catalog.batch_of(package_id) == batch:
            found.add(package_id)
    return found


def _plan(catalog: Catalog, found: Iterable[Edit | LeftOut], title: Callable[[list[Edit]], str]) -> Plan:
    items = list(found)
    edits = [item for item in items if isinstance(item, Edit)]
    change = guarded_change(catalog, title(edits) if edits else "Nothing to change", edits)
    return Plan(change, tuple(item for item in items if isinstance(item, LeftOut)))


def guarded_change(catalog: Catalog, title: str, edits: list[Edit]) -> Change:
    """Return a change that records each package's latest run, so that a later start is a conflict."""
    packages = sorted({edit.package_id for edit in edits if edit.package_id is not None})
    latest = {id: run.id if (run := catalog.latest(id)) else 0 for id in packages}
    return Change(title, tuple(edits), latest, catalog.highest_id)


def _name_or_count(edits: list[Edit], noun: str, before_name: str = "") -> str:
    packages = len({edit.package_id for edit in edits})
    return before_name + edits[0].name if packages == 1 else count(packages, noun)


def _settings_title(edits: list[Edit]) -> str:
    if len(edits) > 1:
        return f"Change {count(len(edits), 'setting')}"
    old, new = edits[0].old_words, edits[0].new_words
    return f"Change {edits[0].name}" + (f" from {old} to {new}" if len(old + new) <= 60 else "")


def _closing_title(edits: list[Edit]) -> str:
    more = f" and {count(len(edits) - 1, 'more run')}" if len(edits) > 1 else ""
    return f"Close run {edits[0].key} of {edits[0].name}{more}"


def _settings(catalog: Catalog, request: SetSettings) -> Iterator[Edit | LeftOut]:
    seen = set()
    for name, text in request.values.items():
        setting = find_setting(catalog.settings, name)
        if setting in seen:
            raise AdminError(f"{setting.key} is named twice.", "Give it one value.")
        seen.add(setting)
        if (value := value_to_store(setting, text)) == setting.value:
            yield LeftOut(setting.key, "already set so")
        else:
            key = (setting.code, setting.key)
            yield Edit(Table.SETTINGS, key, setting.key, {VALUE: setting.value}, {VALUE: value})


def _set_mark(catalog: Catalog, request: SetMark) -> Edit | LeftOut:
    if Feature.MARKS not in catalog.features:
        raise AdminError(
            "No mark can be set here.", "There is no ConfigVariable table, or it cannot be read."
        )
    mark = find_mark(catalog, request.mark_id)
    if (value := value_to_set(mark, request.value, catalog.now)) == mark.value:
        return LeftOut(mark.full_name, "already set so")
    if running := running_load(catalog, mark.package_id):
        return LeftOut(mark.full_name, f"{running} (wait for it, or close it if it is dead)", forbidden=True)
    return mark_edit(catalog, mark, value)


def mark_edit(catalog: Catalog, mark: Mark, value: str) -> Edit:
    package_id = mark.package_id if mark.package_id in catalog.packages else None
    return Edit(
        Table.MARKS, mark.id, mark.full_name, {MARK_VALUE: mark.value}, {MARK_VALUE: value}, package_id
    )


def running_load(catalog: Catalog, package_id: int | None) -> str:
    """Return why a package's mark must be left alone, or "". A running load would overwrite it as it ends."""
    if package_id is None or package_id not in catalog.packages:
        return ""
    package, runs = catalog.packages[package_id], catalog.deciding_runs_of(package_id)
    run = next(filter(can_close, [*runs[-1:], *executing_rows(package, runs)]), None)
    return f"since run {run.id} of {package.name} is still open" if run else ""


def _packages(catalog: Catalog, ids: Collection[int]) -> list[Package]:
    if gone := sorted(set(ids) - catalog.packages.keys()):
        raise AdminError(f"There is no package {gone[0]}.", "Read the catalog again.")
    return [catalog.packages[id] for id in sorted(set(ids))]


def _clear(catalog: Catalog, package: Package) -> Edit | LeftOut:
    run = catalog.latest(package.id)
    if run and can_clear(run):
        return flag_edit(catalog, run)
    if run and run.asks_for_retry:
        return LeftOut(package.name, f"since a retry ({run.next_load}) is never cleared", forbidden=True)
    if run and can_close(run):
        return LeftOut(package.name, "since its run is still open (close it, if it is dead)", forbidden=True)
    return LeftOut(package.name, "with no flag waiting")


def flag_edit(catalog: Catalog, run: Execution) -> Edit:
    return _run_edit(catalog, run, {NEXT_LOAD: NextLoad.PROCESS})


def _switch(catalog: Catalog, ids: Collection[int], enabled: bool) -> Iterator[Edit | LeftOut]:
    if Feature.ENABLED not in catalog.features:
        raise AdminError(
            "Packages cannot be enabled or disabled here.", "The package table has no IsEnabled column."
        )
    for package in _packages(catalog, ids):
        if package.enabled == enabled:
            yield LeftOut(package.name, f"already {'enabled' if enabled else 'disabled'}")
            continue
        old, new = {ENABLED: package.enabled}, {ENABLED: enabled}
        yield Edit(Table.PACKAGES, package.id, package.full_name, old, new, package.id)
        if enabled and can_clear(catalog.latest(package.id)):
            yield _clear(catalog, package)


def _close(catalog: Catalog, ids: Collection[int]) -> Iterator[Edit | LeftOut]:
    waiting = []
    for id in sorted(set(ids)):
        if id not in catalog.by_id:
            raise AdminError(f"There is no run {id}.", "The status command gives each package's last run.")
        if can_close(catalog.by_id[id]):
            waiting.append(catalog.by_id[id])
        else:
            yield LeftOut(f"run {id}", "since it is not open", forbidden=True)
    to_close: dict[int, Execution] = {}
    while waiting:
        if (run := waiting.pop()).id not in to_close:
            to_close[run.id] = run
            waiting += filter(can_close, catalog.children(run))
    for id in sorted(to_close):
        yield _closing_edit(catalog, to_close[id])


def _closing_edit(catalog: Catalog, run: Execution) -> Edit:
    """Return the edit that closes a run.

    A killed retry fails, so that it is retried. Anything else is aborted, and leaves no flag.
    """
    new: dict[str, Value] = {STATUS: Status.ABORTED, NEXT_LOAD: NextLoad.PROCESS}
    if run.is_retrying:
        new = {STATUS: Status.FAILED, NEXT_LOAD: run.status}
    if run.end is None:
        # Whole seconds, which every time type stores exactly, and never before the start.
        end = catalog.now.replace(microsecond=0)
        late_start = run.start if run.start and run.start > end else None
        new[END] = late_start.replace(microsecond=0) + timedelta(seconds=1) if late_start else end
    return _run_edit(catalog, run, new)


def _run_edit(catalog: Catalog, run: Execution, new: dict[str, Value]) -> Edit:
    old: dict[str, Value] = {STATUS: run.status or None, NEXT_LOAD: run.next_load or None}
    if END in new:
        old[END] = run.end
    name = catalog.packages[run.package_id].full_name
    return Edit(Table.RUNS, run.id, name, old, old | new, run.package_id)
