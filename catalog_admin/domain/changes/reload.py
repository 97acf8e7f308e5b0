"""Planning a reload: the marks to set back, the flags to clear, and what is left to do by hand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from catalog_admin.domain.catalog.likely_start import likely_start
from catalog_admin.domain.catalog.rows import Execution, Mark, MarkMove
from catalog_admin.domain.changes import reload_words as words
from catalog_admin.domain.changes.model import Edit
from catalog_admin.domain.changes.plan import (
    LeftOut,
    Plan,
    can_clear,
    flag_edit,
    guarded_change,
    mark_edit,
    running_load,
)
from catalog_admin.domain.changes.reload_needs import Need, Needs
from catalog_admin.domain.changes.reload_steps import (
    ByHand,
    ToRun,
    batches_to_run,
    followers_of,
)
from catalog_admin.domain.changes.requests import Reload
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.ledger.member import Member
from catalog_admin.domain.ledger.reloads import runs_from
from catalog_admin.domain.ledger.set_back import Reloading, overshoot
from catalog_admin.domain.schedule.cycles import Cycle, broke_off
from catalog_admin.domain.start import StartAction, decide
from catalog_admin.domain.volumes.mark_values import is_before, refuse_stand_ins, value_to_set
from catalog_admin.domain.volumes.marks import value_found_by
from catalog_admin.errors import AdminError


class ValuesNeeded(AdminError):
    """The history does not show what these marks held, so the user has to say."""

    def __init__(self, marks: Mapping[Mark, datetime]) -> None:
        """`marks` has the start of each one's first bad load."""
        super().__init__(*words.values_needed(marks))
        self.marks = marks


@dataclass(frozen=True)
class ReloadPlan(Plan):
    to_run: Sequence[ToRun] = ()  # in order
    by_hand: Sequence[ByHand] = ()

    @property
    def steps(self) -> list[str]:
        return words.steps(self.to_run, self.by_hand)


def plan_reload(coverage: Coverage, request: Reload, moves: Mapping[int, Sequence[MarkMove]]) -> ReloadPlan:
    """Return the plan. `coverage` is that of the request, and `moves` has the history of each mark."""
    if not coverage.rows:
        raise AdminError(*words.no_data(coverage))
    return _ReloadPlanner(coverage, request, moves).plan()


class _ReloadPlanner:
    def __init__(self, coverage: Coverage, request: Reload, moves: Mapping[int, Sequence[MarkMove]]) -> None:
        self.coverage, self.request, self.moves = coverage, request, moves
        self.analysis, self.catalog = coverage.analysis, coverage.analysis.catalog
        self.dated_loads = self.analysis.preferences.backfill.dated_loads
        self.unsafe_ids = self.analysis.preferences.unsafe_ids
        self.needs = Needs(coverage, request, moves)
        self.has_marks = any(self.needs.marks_of(row.member) for row in coverage.rows)
        self.edits, self.reloads = list[Edit](), list[Reloading]()
        self.left_out, self.by_hand = list[LeftOut](), list[ByHand]()
        self.rewound, self.owed = list[Member](), list[Member]()
        self.unknown: dict[Mark, datetime] = {}

    def plan(self) -> ReloadPlan:
        for need in self.needs.all:
            self._meet(need)
        self._refuse_while_running()
        if self.unknown:
            raise ValuesNeeded(self.unknown)
        cleared = self._flags_in_the_way()
        named = {each.package.id for each in self.by_hand}
        self.by_hand += [
            ByHand(member.package, words.BUILT_ON_BAD_INPUT)
            for member in self._downstream
            if member.package.id in self.dated_loads and member.package.id not in named
        ]
        edits = [*self.edits, *(flag_edit(self.catalog, run) for run in cleared)]
        members = [*self.rewound, *self.owed]
        title = words.title(self.coverage.dates, members) if edits else "Nothing to change"
        reloaded = [self.catalog.packages[each.package_id] for each in self.reloads]
        return ReloadPlan(
            replace(guarded_change(self.catalog, title, edits), reloads=tuple(self.reloads)),
            tuple(self.left_out),
            words.read_again(self.catalog, self.reloads),
            list(words.warnings(self.needs, reloaded, self.by_hand, self._downstream, self.request)),
            batches_to_run(self.analysis, members, {run.package_id for run in cleared}),
            list(dict.fromkeys(self.by_hand)),
        )

    def _meet(self, need: Need) -> None:
        """Add what a package needs to the plan."""
        member = self.analysis.ledger.members_of(need.member.package.id)[-1]
        package, marks = member.package, self.needs.marks_of(member)
        if need.may_hold_rows and not self.request.repeat_unsafe:
            self.by_hand.append(ByHand(package, words.MAY_HAVE_LOADED, is_unsafe=True))
            return
        if need.is_owed:
            self.owed.append(member)
        if package.id in self.dated_loads:
            if need.lost_days or need.first_bad is not None:
                self.by_hand.append(ByHand(package, words.dated_load(need.lost_days)))
        elif need.first_bad is not None and not marks:
            if need.lost_days or not self.has_marks:
                self.by_hand.append(ByHand(package, words.NO_MARK))
            else:
                self.left_out.append(LeftOut(package.name, "with no mark"))
        elif need.first_bad is not None:
            self._set_back(member, need, need.member.batch.cycles[need.first_bad])
        elif not need.is_owed and (marks or need.has_faults):
            self.left_out.append(LeftOut(package.name, words.left_out(need, bool(marks))))
        is_to_run = need.is_owed or self.rewound[-1:] == [member]
        if is_to_run and not package.enabled:
            self.by_hand.append(ByHand(package, words.DISABLED))
        elif is_to_run and self.analysis.ledger.has_vanished(package.id):
            self.by_hand.append(ByHand(package, words.DROPPED))

    def _set_back(self, member: Member, need: Need, cycle: Cycle) -> None:
        runs, due = runs_from(member, cycle.begins), cycle.started or cycle.start
        if not runs:
            return
        package, since = member.package, min(likely_start(self.catalog, runs[0]) or due, due)
        moved = self._marks_moved(member, runs[0], since)
        if moved and (repeated := self._unsafe_repeats(member, runs)):
            self.by_hand.append(ByHand(package, words.unsafe(repeated, need.days_in_doubt), is_unsafe=True))
            return
        values = {mark: self._value_for(mark, member, runs) for mark in moved}
        if "" in values.values():
            self.by_hand.append(ByHand(package, words.NO_VALUE))
            return
        self.unknown |= {mark: since for mark, value in values.items() if value is None}
        edits = [
            replace(mark_edit(self.catalog, mark, value), package_id=package.id)
            for mark, value in values.items()
            if value not in (None, mark.value) and value and not is_before(mark, mark.value, value)
        ]
        self.rewound.append(member)
        if edits:
            self.edits += edits
            shares = [self._overshoot(member, runs, mark, value) for mark, value in values.items() if value]
            share = None if None in shares else max(filter(None, shares), default=0)
            owed = self.analysis.proofs.rows_owed(member, runs, self.needs.short_runs(need), share)
            self.reloads.append(Reloading(package.id, since, owed))
        else:
            self.left_out.append(LeftOut(package.name, words.FAR_ENOUGH_BACK))

    def _marks_moved(self, member: Member, first: Execution, since: datetime) -> list[Mark]:
        """Return the marks that were given a value, or have moved since a run and are not yet set back."""
        last = self.analysis.proofs.by_package.get(member.package.id, ())[-1:]
        is_back = any(not proof.loads and proof.reload.aim.since < since for proof in last)
        return [
            mark
            for mark in self.needs.marks_of(member)
            if mark.id in self.request.values or ((mark.execution_id or 0) >= first.id and not is_back)
        ]

    def _unsafe_repeats(self, member: Member, runs: Sequence[Execution]) -> list[Execution]:
        """Return those of the runs whose rows must not be loaded again."""
        if member.package.id not in self.unsafe_ids or self.request.repeat_unsafe:
            return []
        rows, has_worked = self.analysis.volumes.readings.rows, member.batch.starts.is_real_load
        # One that broke off can have committed rows without counting them.
        return [run for run in runs if rows.get(run.id, has_worked(run)) or broke_off(run)]

    def _overshoot(self, member: Member, runs: Sequence[Execution], mark: Mark, value: str) -> float | None:
        """Return the share of the load before some runs that a value has it read again, if that is known."""
        if value == self._found_by(mark, member, runs):
            return 0
        before = [str(load.start) for load in member.loads.before(runs[0].id)[-2:]]
        return overshoot(mark, value, *before) if len(before) == 2 else None

    def _found_by(self, mark: Mark, member: Member, runs: Sequence[Execution]) -> str | None:
        first_load = next(filter(member.batch.starts.is_real_load, runs), runs[-1])
        return value_found_by(mark, self.moves.get(mark.id, ()), runs[0].id, first_load.id)

    def _value_for(self, mark: Mark, member: Member, runs: Sequence[Execution]) -> str | None:
        """Return what to set a mark to: None if nothing shows that, and "" if the user leaves it alone."""
        found = self.request.values.get(mark.id)
        if found is None:
            found = self._found_by(mark, member, runs)
            if found is not None:
                refuse_stand_ins(mark.value, found)
                return found
            found = self.request.other_value
        if not (found and found.strip()):
            return found and ""
        try:
            value = value_to_set(mark, found, self.catalog.now)
        except AdminError as error:
            raise AdminError(f"{mark.label}: {error.title}", error.remedy) from None
        if is_before(mark, mark.value, value):
            raise AdminError(f"{value} would move {mark.label} forward.", "A reload needs an earlier value.")
        return value

    def _refuse_while_running(self) -> None:
        members = [*self.rewound, *self.owed]
        for id in dict.fromkeys(
            [*(m.package.id for m in members), *(i for m in members for i in m.parent_ids)]
        ):
            if running := running_load(self.catalog, id):
                raise AdminError(
                    f"Nothing can be reloaded now, {running}.",
                    "Wait until it has ended, or close it if its process is gone.",
                )

    @cached_property
    def _downstream(self) -> list[Member]:
        """The other packages that may read what is reloaded, since they run after some of it."""
        rewound, found = set(self.rewound), list[Member]()
        by_batch = grouped(self.rewound, lambda member: member.batch)
        for batch, own in by_batch.items():
            last = batch.starts.last_load(batch.package.id)
            whole = {run.package_id: run for run in self.catalog.descendants(last)} if last else {}
            runs = {member: whole.get(member.package.id, member.last) for member in batch.members}
            ended = min(runs[member].end or datetime.min for member in own)
            found += [
                m for m, run in runs.items() if m.package.id not in whole or (run.start or ended) >= ended
            ]
        found += [member for batch in followers_of(by_batch) for member in batch.members]
        in_use = (m for m in dict.fromkeys(found) if m not in rewound and m.is_in_last_run)
        return [member for member in in_use if member.package.enabled]

    def _flags_in_the_way(self) -> list[Execution]:
        """Return the flags that would skip the reload, or keep its rows from the packages after it."""
        wanted = [*self.rewound, *self.owed]
        owed = set(self.owed)
        for member in (m for m in self._downstream if m not in owed and self._would_skip(m.package.id)):
            if member.package.id in self.unsafe_ids and not self.request.repeat_unsafe:
                self.by_hand.append(ByHand(member.package, words.KEEPS_ITS_FLAG, is_unsafe=True))
            elif member.package.id not in self.dated_loads:
                wanted.append(member)
        ids = sorted({id for member in wanted for id in (member.package.id, *member.parent_ids)})
        return [run for id in ids if self._would_skip(id) and (run := self.catalog.latest(id))]

    def _would_skip(self, package_id: int) -> bool:
        catalog, settings = self.catalog, self.catalog.settings
        if not can_clear(catalog.latest(package_id)):
            return False
        package, runs = catalog.packages[package_id], catalog.deciding_runs_of(package_id)
        return (
            decide(package, runs, catalog.now, settings.expiry_hours, settings.retry_limit)
            == StartAction.SKIP
        )
