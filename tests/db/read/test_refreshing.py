"""A refresh gives the answers of a fresh read."""

from contextlib import closing
from dataclasses import replace
from operator import attrgetter
from unittest.mock import patch

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from catalog_admin.db import tables
from catalog_admin.db.read import reader, refresh
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import EXPIRY_ACTIVITY, Activity, Mark, Package
from catalog_admin.domain.demo.simulation import Simulation
from catalog_admin.domain.forecast.now import statuses
from catalog_admin.domain.history.history import History
from catalog_admin.domain.runs import needs
from catalog_admin.service.following import Follower
from catalog_admin.work import Work
from tests.db.read.support import local, shrunk, store, with_plain_cycles
from tests.support import at, catalog_of, row


def assert_holds_what_is_there(catalog, whole):
    """Every answer follows from these parts. `whole` is what the source holds."""
    parts = attrgetter("now", "expiries", "settings.expiry_hours")
    assert parts(catalog) == parts(whole)
    assert all(catalog.packages[id] == package for id, package in whole.packages.items())
    period = whole.executions[whole.executions.count_below(catalog.unread.period_from_id) :]
    assert set(period) <= set(catalog.executions) <= set(whole.executions)
    assert needs.row_count_ids(catalog) & whole.counted <= catalog.counted <= whole.counted


def assert_reaches_as_far_as_a_fresh_read(catalog, source):
    """As the period fills, a fresh read needs fewer older loads. A refresh keeps them."""
    with patch.object(reader, "_period_from_id", lambda *_: catalog.unread.period_from_id):
        fresh = reader.read_catalog(source, Work(), days=1)
    parts = attrgetter("packages", "settings", "top_runs")
    assert parts(catalog) == parts(fresh)
    assert set(fresh.executions) <= set(catalog.executions)
    assert catalog.unread.after_unread & fresh.by_id.keys() <= fresh.unread.after_unread


def every_answer(catalog):
    found = Analysis(catalog)
    return (
        found.statuses,
        with_plain_cycles(found.history.skips),
        found.outlook.packages,
        found.outlook.deadlines,
        found.contradictions,
    )


def nights(*rows, **more):
    """Batch 1 starts package 2 each midnight, with the IDs 100 n and 100 n + 1. `rows` go on top."""
    usual = [
        run
        for n in range(1, 21)
        for run in (row(100 * n, 1, start=24 * n), row(100 * n + 1, 2, start=24 * n, parent=100 * n))
    ]
    by_id = {run.id: run for run in (*usual, *rows)}
    return catalog_of(*(by_id[id] for id in sorted(by_id)), **{"now": at(482), **more})


def child(night, codes="S/P", seconds=60):
    return row(100 * night + 1, 2, codes, 24 * night, seconds, parent=100 * night)


SKIP = child(17, "S/C"), child(18, seconds=1)
LATE_CHILD = row(2006, 3, start=481, parent=2005)
FAILING = [row(id, 3, "S/P" if id < 3 else "F/R") for id in range(1, 6)]
CHANGES = {
    "a colleague undoes the closing of an old run": (
        nights(child(2, "A/P", 9000)),
        nights(child(2, "E/C", None)),
    ),
    "an open run becomes stuck": (
        nights(child(20, "E/C", None), now=at(480.5)),
        nights(child(20, "E/C", None), now=at(483)),
    ),
    "an expiry is logged": (
        nights(*SKIP),
        nights(*SKIP, expiries={1801: Activity(1801, EXPIRY_ACTIVITY, None)}),
    ),
    "the expiry is set": (
        nights(child(20, "S/C")),
        nights(child(20, "S/C"), settings={"RestartFlagExpiryHours": "5"}),
    ),
    "a flag is set before a long run with row counts": (
        nights(counted=frozenset({1801})),
        nights(child(17, "S/C"), counted=frozenset({1801})),
    ),
    "a quick run starts a child": (
        nights(row(2005, 4, start=481, seconds=1), packages=[Package(3, "Project", "P3")]),
        nights(row(2005, 4, start=481, seconds=1), LATE_CHILD),
    ),
    "a parent commits after its child": (
        nights(LATE_CHILD, packages=[Package(4, "Project", "P4")]),
        nights(row(2005, 4, start=481), LATE_CHILD),
    ),
    "an unknown code becomes a Databricks restart": (
        nights(row(1805, 3, "F/X")),
        nights(row(1805, 3, "F/D")),
    ),
    "the schedule changes a verdict": (
        nights(child(19, "S/C"), child(20, seconds=1), now=at(482)),
        nights(child(19, "S/C"), child(20, seconds=1), now=at(482 + 24 * 900)),
    ),
    "the only load in sight turns out to be a skip": (
        nights(*FAILING, row(1805, 3, "F/R"), row(1905, 3, seconds=1)),
        nights(*FAILING, row(1805, 3, "A/C"), row(1905, 3, seconds=1)),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_that_is_easily_missed(change):
    before, after = CHANGES[change]
    now = before.now
    with shrunk(), closing(local(before, lambda: now)) as source:
        follower = Follower(source, days=5)
        follower.read(Work())
        old = follower.refresh(Work())
        store(source, after)
        now = after.now
        new = follower.refresh(Work())
        assert_holds_what_is_there(new, after)
        assert_reaches_as_far_as_a_fresh_read(new, source)
    assert every_answer(new) != every_answer(old)


def test_a_refresh_costs_the_same_whatever_the_history(serve):
    def cost(name, size):
        served = serve(catalog_of(*(row(id, id % 5, start=48 * id) for id in range(1, size))), name=name)
        session = served.open()
        with shrunk():
            session.read(Work())
            served.responder.requests.clear()
            session.refresh(Work())
        return len(served.responder.statements), sum(request.rows for request in served.responder.requests)

    assert cost("Small", 200) == cost("Large", 2000)


def test_a_quiet_refresh_fetches_no_more_of_a_wide_and_troubled_catalog(serve):
    def rows_fetched(name, packages):
        ids = range(1, 3 * packages + 1)
        runs = [row(id, 1 + id % packages, "S/C" if id % 2 else "S/P", start=id, seconds=0.5) for id in ids]
        marks = [Mark(id, "S", f"O{id}", "V", "7", "6", id) for id in range(1, packages)]
        expiries = {id: Activity(id, EXPIRY_ACTIVITY, None) for id in ids}
        served = serve(catalog_of(*runs, counted=frozenset(ids), marks=marks, expiries=expiries), name=name)
        session = served.open()
        session.read(Work())
        served.responder.requests.clear()
        session.refresh(Work())
        return sum(request.rows for request in served.responder.requests)

    # Each further block of the recent runs adds a row of sums, and there are five at most.
    assert rows_fetched("Large", 600) <= rows_fetched("Small", 120) + 10 < 500


_MARK = Mark(1, "S", "O", "V", "2026-01-02", "2026-01-01", 1901)
_SWITCHED = [
    [Package(id, "Project", f"P{id}", enabled=id in on) for id in range(1, 5)] for on in ((1, 4), (2, 3))
]
EDITS = {
    "a package is renamed": ({}, {"packages": [Package(2, "Project", "Q2")]}),
    "two packages are disabled and two enabled": ({"packages": _SWITCHED[0]}, {"packages": _SWITCHED[1]}),
    "a mark is set by hand": ({"marks": [_MARK]}, {"marks": [replace(_MARK, value="2026-02-01")]}),
    "one run loses its counts and another gains them": ({"counted": {1701}}, {"counted": {1801}}),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_change_to_another_table_is_seen_on_the_server(serve, edit):
    before, after = (nights(*SKIP, **more) for more in EDITS[edit])
    served = serve(before)
    session = served.open()
    old = session.read(Work()).catalog
    session.allow_changes()
    store(session.source, after)
    new, fresh = session.refresh(Work()).catalog, served.open().read(Work()).catalog
    parts = attrgetter("packages", "marks", "counted")
    assert parts(new) == parts(fresh) != parts(old)


def test_after_a_write_of_its_own_a_refresh_reads_afresh():
    with shrunk(), closing(local(catalog_of(*(row(id, 1, start=id) for id in range(1, 100))))) as source:
        follower, source.writable = Follower(source, days=1), True
        assert 5 not in follower.read(Work()).by_id
        with source.connect(Work(), write=True) as connection:
            connection.execute(tables.execution.update().filter_by(ExecutionID=5).values(ExecutionStatus="E"))
            connection.commit()
        assert Analysis(follower.refresh(Work())).statuses[0].next_start == "abort"


class Refreshing(RuleBasedStateMachine):
    """Loads run and people meddle. After each step, a refresh must equal a fresh read of the same period."""

    def __init__(self):
        super().__init__()
        self.cleanup = shrunk(paged=False)
        self.world = Simulation([Package(id, "DW", f"P{id}") for id in range(1, 8)], expiry_hours=9)
        self.hour = self.waited = 0
        self.hidden, self.deleted, self.edits = set(), set(), {}
        for night in range(10):
            self.another_batch_runs(fails=night == 9)
            self.batch_runs([2, 3, 4, 5] if night < 2 else [2, 3, 4], fails=night in (1, 7))
        self.backup = self.visible()
        self.restored = None
        self.source = self.cleanup.enter_context(closing(local(self.backup, self.now)))
        self.follower = Follower(self.source, days=1)
        self.history = History(self.follower.read(Work()))

    def teardown(self):
        self.cleanup.close()

    def now(self):
        return at(self.hour + self.waited)

    def visible(self):
        catalog = self.world.catalog(at(self.hour))
        rows = [replace(r, **self.edits.get(r.id, {})) for r in catalog.executions]
        gone = self.hidden | self.deleted
        expiries = {id: activity for id, activity in catalog.expiries.items() if id not in gone}
        return replace(catalog, executions=[r for r in rows if r.id not in gone], expiries=expiries)

    def open_rows(self):
        return [run.id for run in self.world.rows.values() if run.is_open]

    def period(self):
        return [run.id for run in self.history.catalog.executions]

    def held(self):
        return list(self.history.catalog.by_id)

    def countable(self):
        return sorted(needs.row_count_ids(self.history.catalog)) + self.held()

    @rule(fails=st.booleans())
    def another_batch_runs(self, fails):
        batch = self.world.start(6, at(self.hour))
        run = self.world.start(7, at(self.hour), batch)
        self.world.finish(run, at(self.hour, 600 if self.world.works(run) else 1))
        (self.world.fail if fails else self.world.finish)(batch, at(self.hour + 1))

    @rule(hours=st.sampled_from([1, 4, 30]))
    def time_passes(self, hours):
        self.waited += hours

    @rule(children=st.lists(st.sampled_from([2, 3, 4]), unique=True), fails=st.booleans())
    def batch_runs(self, children, fails):
        self.hour += 6
        batch = self.world.start(1, at(self.hour))
        for child in children:
            run = self.world.start(child, at(self.hour), batch)
            self.world.finish(run, at(self.hour, 600 if self.world.works(run) else 1))
        (self.world.fail if fails else self.world.finish)(batch, at(self.hour + 1))

    @rule(package=st.integers(1, 7), uncommitted=st.booleans())
    def a_package_starts(self, package, uncommitted):
        run = self.world.start(package, at(self.hour))
        self.hidden |= {run} if uncommitted else set()

    @rule()
    def ids_commit_out_of_order(self):
        self.hidden.clear()

    @precondition(open_rows)
    @rule(data=st.data())
    def a_row_ends_late(self, data):
        self.world.finish(data.draw(st.sampled_from(self.open_rows())), at(self.hour + 1))

    @precondition(period)
    @rule(data=st.data(), code=st.sampled_from("CPR"))
    def a_colleague_changes_a_flag(self, data, code):
        self.edits.setdefault(data.draw(st.sampled_from(self.held())), {})["next_load"] = code

    @rule(package=st.integers(1, 5), enabled=st.booleans())
    def a_colleague_switches_a_package(self, package, enabled):
        self.world.set_enabled(package, enabled)

    @precondition(period)
    @rule(data=st.data())
    def row_counts_come_and_go(self, data):
        self.world.counted ^= {data.draw(st.sampled_from(self.countable()))}

    @precondition(period)
    @rule(data=st.data())
    def a_row_is_deleted(self, data):
        self.deleted.add(data.draw(st.sampled_from(self.held())))

    @rule(below=st.integers(2, 20))
    def old_history_is_deleted(self, below):
        self.deleted |= set(range(below))

    @rule(loads_go_on=st.booleans())
    def the_database_is_restored(self, loads_go_on):
        """The IDs after the backup are then given to other runs."""
        top = self.backup.executions[-1].id
        again = [row(top + n, 2, start=self.hour + 1) for n in range(1, 60 * loads_go_on)]
        self.restored = replace(self.backup, executions=[*self.backup.executions, *again])

    @invariant()
    def a_refresh_equals_a_fresh_read(self):
        whole, self.restored = replace(self.restored or self.visible(), now=self.now()), None
        store(self.source, whole)
        old, full_reads = self.history.catalog, self.follower.full_reads
        self.history = History(new := self.follower.refresh(Work()))
        assert_holds_what_is_there(new, whole)
        has_changed = new.executions is not old.executions or new.packages != old.packages
        if has_changed and full_reads == self.follower.full_reads:  # or else it is, or was, a fresh read
            assert_reaches_as_far_as_a_fresh_read(new, self.source)
        state = attrgetter("package", "batch", "latest", "next_start", "flag")
        assert list(map(state, statuses(self.history))) == list(map(state, statuses(History(whole))))


class RefreshingALargeCatalog(Refreshing):
    """Hardly a row is recent or sampled. So people change only what the procedures and our changes can."""

    def __init__(self):
        super().__init__()
        self.cleanup.enter_context(patch.multiple(refresh, RECENT_ROWS=4, SAMPLE_ROWS=1))
        self.cleanup.enter_context(patch.object(needs, "TROUBLED_ROWS", 1))

    def held(self):
        return [runs[-1].id for runs in self.history.catalog.executions.by_package.values()]

    def countable(self):
        return self.period()[-4:]

    @precondition(lambda self: self.open_rows())
    @rule(data=st.data(), fails=st.booleans())
    def an_open_run_starts_a_child_or_fails(self, data, fails):
        parent = data.draw(st.sampled_from(self.open_rows()))
        if fails:
            self.world.fail(parent, at(self.hour + 1))
        else:
            self.world.finish(self.world.start(5, at(self.hour), parent), at(self.hour, 600))


TestRefreshing, TestRefreshingALargeCatalog = Refreshing.TestCase, RefreshingALargeCatalog.TestCase
TestRefreshing.settings = TestRefreshingALargeCatalog.settings = settings(
    max_examples=13, stateful_step_count=20, phases=[Phase.generate]
)


def _old_batch(codes, child_codes):
    """Batch 3 of the 17th night, whose package has since run by itself."""
    top = row(1710, 3, codes, 24 * 17, None if codes == "E/C" else 9000)
    return nights(top, row(1711, 4, child_codes, 24 * 17, parent=1710), row(1720, 4, start=24 * 17 + 1))


def _without(catalog, ids):
    return replace(catalog, executions=[run for run in catalog.executions if run.id not in ids])


FAR_BACK = {
    "a long batch fails and flags its child": (_old_batch("E/C", "S/P"), _old_batch("F/R", "S/C")),
    "a batch succeeds after an error": (_old_batch("F/R", "S/C"), _old_batch("S/P", "S/P")),
    "a rare package gets a flag": (nights(row(1705, 3)), nights(row(1705, 3, "S/C"))),
    "a closed run is opened again": (nights(child(17, "A/P", 9000)), nights(child(17, "E/C", None))),
    "an ID commits very late": (nights(row(1705, 3)), nights(row(1705, 3), row(1706, 3))),
    "a purge spares the first row": (nights(), _without(nights(), range(101, 1800))),
}


@pytest.mark.parametrize("change", FAR_BACK)
def test_a_change_behind_the_recent_rows_is_seen(change):
    before, after = FAR_BACK[change]
    narrow = patch.multiple(refresh, OVERLAP_ROWS=1, RECENT_ROWS=2, SAMPLE_ROWS=3)
    with narrow, closing(local(before)) as source:
        follower = Follower(source, days=None)
        follower.read(Work())
        store(source, after)
        assert follower.refresh(Work()).executions == after.executions
