"""Reading part of a catalog, and refreshing it, give the answers of a whole fresh read."""

from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import patch

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from catalog_admin.db import earlier, executions, reader, refresh, tables
from catalog_admin.db.local import LocalSource, sqlite_engine
from catalog_admin.db.rows import table_rows
from catalog_admin.domain.history import History, doubtful_ids
from catalog_admin.domain.model import NowFrom, Package
from catalog_admin.domain.simulation import Simulation
from catalog_admin.domain.skips import judge_skips, recent
from catalog_admin.domain.status import statuses
from catalog_admin.service.following import Follower
from catalog_admin.service.reading import analyse
from catalog_admin.service.session import Kind, Session
from catalog_admin.service.skips import read_skips
from catalog_admin.work import Work
from tests.support import at, catalog_of, row


def shrunk():
    """Makes a catalog of a few dozen rows count as large."""
    stack = ExitStack()
    stack.enter_context(patch.multiple(reader, WHOLE_ROWS=10, FEWEST_ROWS=8))
    stack.enter_context(patch.multiple(executions, PAGE_ROWS=16))
    stack.enter_context(patch.multiple(earlier, PAGE_ROWS=16, WIDEST_SCAN=2000, FEWEST_MATCHES=5))
    stack.enter_context(patch.multiple(refresh, OVERLAP_ROWS=3))
    return stack


def store(source, catalog):
    with source.engine.begin() as connection:
        tables.metadata.create_all(connection)
        for table, rows in table_rows(catalog).items():
            connection.execute(table.delete())
            if rows:
                connection.execute(table.insert(), rows)


def local(catalog, now=None):
    source = LocalSource(sqlite_engine(None), "Test", lambda: (now() if now else catalog.now, NowFrom.SERVER))
    store(source, catalog)
    return source


def answers(history, from_id=0):
    """Without the usual times, which rightly depend on the period."""
    found = [
        (s.package, s.batch, s.latest, s.next_start, s.flag, s.last_load, s.unfinished)
        for s in statuses(history)
    ]
    skips = [(s.start.run, s.start.outcome, s.silent, s.last_load) for s in judge_skips(history)]
    return found, [skip for skip in skips if skip[0].id >= from_id]


@pytest.mark.parametrize("days", [0, 3, 20])
def test_part_of_a_catalog_gives_the_answers_of_the_whole(demo, vendor, days):
    for whole in (demo.catalog, vendor.catalog):
        with shrunk(), patch.object(executions, "PAGE_ROWS", 400), closing(local(whole)) as source:
            part = reader.read_catalog(source, Work(), days)
        assert len(part.by_id) < len(whole.by_id)
        assert list(part.executions) == list(whole.executions[-len(part.executions) :])
        assert answers(History(part)) == answers(History(whole), part.executions[0].id)


def test_old_open_rows_and_retired_packages_are_found_on_the_server(serve):
    rows = [
        row(1, 1, "E/C", seconds=None),
        row(2, 2, "F/R"),
        row(3, 3, "S/C", parent=2),
        row(4, 4, seconds=300),
    ]
    rows += [row(id, (1, 4)[id % 2], start=id, seconds=(60, 0.5)[id % 2]) for id in range(5, 300)]
    whole = catalog_of(
        *rows, packages=[Package(4, "Project", "Disabled", enabled=False)], counted=frozenset({4})
    )
    served = serve(whole)
    session = served.open()
    with shrunk():
        glance, reading = session.glance(Work()), session.read(Work(), days=1)
        again = [session.refresh(Work()) for _ in range(2)]
    assert (glance.catalog.pending, len(glance.catalog.by_id)) == (True, 8)
    assert [(s.next_start, s.last_load and s.last_load.id) for s in reading.statuses] == [
        ("abort", 298),
        ("retry", None),
        ("skip", 3),
        ("disabled", 4),
    ]
    assert [each.statuses for each in again] == [reading.statuses] * 2


def test_a_refresh_costs_the_same_whatever_the_history(serve):
    def cost(name, size):
        served = serve(catalog_of(*(row(id, id % 5, start=id) for id in range(1, size))), name=name)
        session = served.open()
        with shrunk():
            session.read(Work(), days=2)
            served.responder.requests.clear()
            session.refresh(Work())
        return len(served.responder.statements), sum(request.rows for request in served.responder.requests)

    assert cost("Small", 200) == cost("Large", 2000)


histories = st.lists(
    st.tuples(
        st.integers(1, 6),
        st.sampled_from(["S/P"] * 6 + ["S/C", "S/C", "F/R", "E/C", "A/C", "A/P", "C/P"]),
        st.sampled_from([0.5, 60, 600]),
        st.booleans(),
    ),
    min_size=30,
    max_size=90,
)


def from_history(history, disabled):
    """Package 1 is a batch, and packages 5 and 6 retire early."""
    rows, batch = [], None
    for id, (package, codes, seconds, is_child) in enumerate(history, 1):
        package = package - 3 if package > 4 and id > len(history) / 3 else package
        parent = batch if is_child and package > 1 else None
        rows.append(row(id, package, codes, start=72 * id, seconds=seconds, parent=parent))
        batch = id if package == 1 else batch
    return catalog_of(*rows, packages=[Package(disabled, "Project", "Disabled", enabled=False)])


@given(histories, st.integers(1, 7))
def test_an_index_finds_the_rows_that_a_scan_finds(history, disabled):
    whole = from_history(history, disabled)
    with shrunk(), closing(local(whole)) as source:
        scanned = reader.read_catalog(source, Work(), days=1)
        with source.engine.begin() as connection:
            connection.exec_driver_sql('CREATE INDEX "Execution_PackageID" ON "Execution" ("PackageID")')
        sought = reader.read_catalog(source, Work(), days=1)
        assert source.layout.indexed
    assert (sought.earlier, sought.after_gap) == (scanned.earlier, scanned.after_gap)
    assert [(s.latest, s.next_start, s.unfinished) for s in statuses(History(scanned))] == [
        (s.latest, s.next_start, s.unfinished) for s in statuses(History(whole))
    ]


@given(histories, st.integers(1, 7), st.sampled_from([7, 60, 120, None]))
def test_the_skips_command_reads_less_and_says_what_the_window_says(history, disabled, days):
    with shrunk(), closing(local(from_history(history, disabled))) as source:
        session = Session(source, Kind.SERVER, "test", "test")
        reading = session.read(Work(), days and max(days, 90))
        assert read_skips(session, Work(), days)[1] == recent(reading.skips, reading.catalog.now, days)


def test_recent_skips_leave_old_history_unread(serve):
    def statements(name, nights):
        rows = [row(5_000 * n, 1, "S/C" if n == nights - 1 else "S/P", 24 * n) for n in range(1, nights + 1)]
        served = serve(catalog_of(row(1, 2), *rows), name=name)
        session = served.open()
        served.responder.requests.clear()
        with shrunk():
            assert [skip.start.run for skip in read_skips(session, Work(), 7)[1]] == rows[-1:]
        return sum(request.rows for request in served.responder.requests), len(served.responder.statements)

    (rows, few), (same_rows, more) = statements("Small", 100), statements("Large", 800)
    assert same_rows - rows == more - few <= 4  # Only the bisection grows.


def test_the_rows_held_can_be_limited():
    with shrunk(), closing(local(catalog_of(*(row(id, 1, start=id) for id in range(1, 100))))) as source:
        catalog = reader.read_catalog(source, Work(), days=None, most=20)
    assert (len(catalog.executions), catalog.since) == (20, at(80))


def test_a_fresh_read_shares_the_rows_that_have_not_changed():
    with closing(local(catalog_of(row(1, 1), row(2, 1)))) as source:
        follower = Follower(source, "test")
        before = follower.read(Work(), None).catalog.executions
        store(source, catalog_of(row(1, 1), row(2, 1, "S/C")))
        after = follower.read(Work(), None).catalog.executions
    assert after[0] is before[0]
    assert after[1].carries_flag


def test_jumps_in_the_ids_neither_make_a_catalog_large_nor_slow_it():
    rows = [row(10**13 * n, 1 + (n == 1), start=24 * n) for n in range(1, 30)]
    with closing(local(catalog_of(*rows))) as source:
        assert reader.read_catalog(source, Work(), days=1).executions == rows
        with shrunk():
            assert reader.read_catalog(source, Work(), days=1).latest(2) == rows[0]


def test_after_a_write_of_its_own_a_refresh_reads_afresh():
    with shrunk(), closing(local(catalog_of(*(row(id, 1, start=id) for id in range(1, 100))))) as source:
        follower, source.writable = Follower(source, "test"), True
        assert 5 not in follower.read(Work(), days=1).catalog.by_id
        with source.connect(Work(), write=True) as connection:
            connection.execute(tables.execution.update().filter_by(ExecutionID=5).values(ExecutionStatus="E"))
            connection.commit()
        assert follower.refresh(Work()).statuses[0].next_start == "abort"


class Refreshing(RuleBasedStateMachine):
    """Loads run and people meddle. After each step, a refresh must equal a fresh read of the same period."""

    def __init__(self):
        super().__init__()
        self.cleanup = shrunk()
        self.world = Simulation([Package(id, "DW", f"P{id}") for id in range(1, 9)], expiry_hours=9)
        self.hour = self.waited = 0
        self.hidden, self.deleted, self.edits = set(), set(), {}
        self.closed = self.world.start(8, at(0))
        self.close_run(self.closed)
        for night in range(10):
            self.another_batch_runs(fails=night == 9)
            self.batch_runs([2, 3, 4, 5] if night < 2 else [2, 3, 4], fails=night in (1, 7))
        self.backup = self.visible()
        self.restored = None
        self.source = self.cleanup.enter_context(closing(local(self.backup, self.now)))
        self.follower = Follower(self.source, "test")
        self.history = self.follower.read(Work(), days=1).history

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

    def close_run(self, id):
        self.edits[id] = {"status": "A", "next_load": "P", "end": at(self.hour + 1)}

    @rule(fails=st.booleans())
    def another_batch_runs(self, fails):
        batch = self.world.start(6, at(self.hour))
        run = self.world.start(7, at(self.hour), batch)
        self.world.finish(run, at(self.hour, 600 if self.world.works(run) else 1))
        (self.world.fail if fails else self.world.finish)(batch, at(self.hour + 1))

    @rule(hours=st.sampled_from([1, 4, 30]))
    def time_passes(self, hours):
        self.waited += hours

    @rule()
    def a_colleague_closes_an_old_run_or_undoes_that(self):
        if not self.edits.pop(self.closed, None):
            self.close_run(self.closed)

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
        ids = sorted(doubtful_ids(self.history.catalog)) + self.held()
        self.world.counted ^= {data.draw(st.sampled_from(ids))}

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
        store(self.source, self.restored or self.visible())
        self.restored = None
        reading = self.follower.refresh(Work())
        catalog, self.history = reading.catalog, reading.history
        fresh = reader.read_catalog(self.source, Work(), most=len(catalog.executions))
        for part in ("now", "executions", "packages", "settings", "expiries"):
            assert getattr(catalog, part) == getattr(fresh, part)
        for afresh in (analyse(replace(catalog)), analyse(fresh)):
            for part in ("statuses", "skips", "outlook", "contradictions"):
                assert getattr(reading, part) == getattr(afresh, part)
        whole = History(reader.read_catalog(self.source, Work()))
        assert [s[:5] for s in answers(self.history)[0]] == [s[:5] for s in answers(whole)[0]]


TestRefreshing = Refreshing.TestCase
TestRefreshing.settings = settings(max_examples=25, stateful_step_count=20, phases=[Phase.generate])
