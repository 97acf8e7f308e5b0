"""How far back a large catalog is read: through each package's last loads, and each batch's last runs."""

from contextlib import closing
from unittest.mock import patch

import pytest

from catalog_admin.db.read import reader
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.runs.loads import Pasts
from catalog_admin.work import Work
from tests.db.read.busy import SHAPES, busy_catalog
from tests.db.read.support import local
from tests.support import catalog_of, row

LOADS = 13


@pytest.fixture(autouse=True)
def _every_catalog_is_large():
    with patch.multiple(reader, WHOLE_ROWS=10, FEWEST_ROWS=8):
        yield


@pytest.fixture(params=["local", "served"])
def part_of(request):
    def read(whole):
        if request.param == "served":
            return request.getfixturevalue("serve")(whole).open().read(Work()).catalog
        with closing(local(whole)) as source:
            return reader.read_catalog(source, Work(), 90)

    return read


def nights(seconds, days=500, **more):
    """Batch 1 runs each night, with package 2 and, where `seconds` gives a time for its age, package 3."""
    rows = []
    for day in range(days):
        top, hour, took = 10 * day + 1, 24 * day, seconds(days - 1 - day)
        rows += [row(top, 1, start=hour, seconds=900), row(top + 1, 2, start=hour, seconds=200, parent=top)]
        rows += [row(top + 2, 3, start=hour, seconds=took, parent=top)] if took else []
    return catalog_of(*rows, **more)


def assert_has_last_loads(part, whole, package_id):
    loads = list(Pasts(whole).of(package_id).loads)[-LOADS:]
    assert list(Pasts(part).of(package_id).loads)[-LOADS:] == loads
    since = [run for run in whole.runs_of(package_id) if run.id >= loads[0].id]
    assert part.unbroken_runs_of(package_id)[-len(since) :] == since
    assert list(map(part.top_run, since)) == list(map(whole.top_run, since))


HISTORIES = {  # the seconds of a package's start, by the days since
    "monthly": lambda age: age % 30 == 5 and 300,
    "quarterly": lambda age: age % 91 == 5 and 300,
    "dropped in the period": lambda age: age > 85 and 300,
    "dropped before the period": lambda age: age > 180 and 300,
    "idle since before the period": lambda age: 300 if age > 128 else 2 + age % 3,
    "idle for over a year": lambda age: 40 if age > 450 else 3,
    "idle for most of the period": lambda age: 300 if age > 85 else 3,
    "idle since just before the period": lambda age: 300 if age > 91 else 3,
    "idle for long, and loading again": lambda age: 3 if 20 < age < 200 else 300,
    "idle for long, but for one start": lambda age: 300 if age > 200 or age == 120 else 3,
    "idle for long, but for two starts": lambda age: 300 if age > 200 or age in (120, 121) else 3,
    "idle after its first three loads": lambda age: age <= 150 and (300 if age > 147 else 3),
    "idle but for once a month": lambda age: 300 if age % 30 == 5 or age > 470 else 0.3,
}


@pytest.mark.parametrize("history", HISTORIES)
def test_a_package_has_the_last_loads_and_idle_starts_of_its_whole_history(part_of, history):
    whole = nights(HISTORIES[history])
    part = part_of(whole)
    assert_has_last_loads(part, whole, 3)
    idle = [
        {id for id in Pasts(each).of(3).idle if id >= part.unread.period_from_id} for each in (part, whole)
    ]
    assert idle[0] == idle[1]
    assert len(part.runs_of(2)) < 100


def test_a_package_that_was_disabled_for_months_has_not_loaded_since(serve):
    session = serve(nights(HISTORIES["idle since before the period"])).open()
    for analysis in (session.read(Work()), session.refresh(Work())):
        (status,) = (each for each in analysis.statuses if each.package.id == 3)
        assert status.hours_since_load == pytest.approx(129 * 24, abs=1)


def test_a_package_that_is_still_disabled_has_its_last_loads(part_of):
    whole = nights(lambda age: 30 if age > 128 else 3, packages=[Package(3, "Project", "Off", enabled=False)])
    assert_has_last_loads(part_of(whole), whole, 3)


@pytest.mark.parametrize("slow_ages", [(), (30, 150, 300), range(0, 500, 7)])
def test_a_quick_package_is_not_followed_back_for_a_few_slow_runs(part_of, slow_ages):
    assert len(part_of(nights(lambda age: 300 if age in slow_ages else 3)).runs_of(3)) < 100


def test_a_package_that_stopped_years_ago_needs_only_its_last_rows(part_of):
    assert len(part_of(nights(lambda age: age > 850 and 300, days=900)).runs_of(3)) == 3


def test_the_last_runs_of_a_rare_batch_are_whole(part_of):
    """Monthly batch 4 starts batch 5, which starts a package of its own and one of the nightly batch."""
    nightly, tops = nights(lambda _: 300), range(4, 5000, 300)
    inside = [(0, 4, None), (1, 5, 0), (2, 6, 1), (3, 2, 1)]
    rows = [
        row(top + place, id, start=top // 10 * 24 + 5, seconds=300, parent=None if up is None else top + up)
        for top in tops
        for place, id, up in inside
    ]
    whole = catalog_of(*sorted([*nightly.executions, *rows], key=lambda run: run.id))
    part = part_of(whole)
    for top in map(whole.by_id.get, tops[-14:]):
        assert list(part.descendants(top)) == list(whole.descendants(top))
        assert all(map(part.is_whole, [top, *whole.descendants(top)]))
    assert not part.is_whole(whole.by_id[tops[-15]])
    assert len(part.runs_of(2)) < 120
    assert all(part.previous(run) in (None, whole.previous(run)) for run in part.executions)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("shape", SHAPES)
def test_seeded_catalogs_have_their_last_loads_in_a_short_period(shape, seed):
    catalog, counts = busy_catalog(shape, seed)
    with closing(local(catalog, row_counts=counts)) as source:
        whole, part = (reader.read_catalog(source, Work(), days) for days in (None, 2))
    assert part.unread.period_from_id
    for id in filter(whole.runs_of, whole.packages):
        assert_has_last_loads(part, whole, id)
