"""A feed that collapsed before the period that is read of a large catalog."""

from random import Random

import pytest

from catalog_admin.db.read import earlier_counts, reader
from catalog_admin.domain.catalog.rows import RowCount
from catalog_admin.domain.findings.volumes import low_volumes, open_thin
from catalog_admin.work import Work
from tests.estate import CUSTOMER, NIGHTLY, ORDER, Estate, night
from tests.support import at

DAYS = 300
CATALOG = Estate(16).nights(DAYS).catalog(night(DAYS - 1, 12))


@pytest.fixture
def site(serve, monkeypatch):
    """Serves a catalog in which a function gives Order's share of its rows, by the day and the object."""

    def site_(share, names=("Head",), on=serve):
        random = Random(3)
        counts = [
            RowCount(run.id, name, "Insert", round(random.gauss(size, size / 15) * factor))
            for run in CATALOG.executions
            for name, size in zip(names, (9000, 800), strict=False)
            if run.package_id != NIGHTLY
            and (factor := share((run.start - at()).days, name) if run.package_id == ORDER else 1)
        ]
        return on(CATALOG, row_counts=counts)

    monkeypatch.setattr(reader, "WHOLE_ROWS", 100)
    monkeypatch.setattr(reader, "FEWEST_ROWS", 8)
    return site_


@pytest.mark.parametrize(("day", "left"), [(40, 0.01), (150, 0), (150, 0.2), (DAYS - 88, 0)])
def test_a_collapse_before_the_period_is_found(cli, site, day, left):
    served = site(lambda each, _: 1 if each < day else left)
    check, gaps = (cli(command, *served.options(), "--format", "json") for command in ("check", "gaps"))
    assert (check.code, [each["kind"] for each in check.json["findings"]]) == (1, ["low_volume"])
    assert str(at(night(day)).date()) in str(check.json["findings"])
    assert len(gaps.json["thin"]) == min(90, DAYS - day)
    assert {each["state"] for each in gaps.json["thin"]} == {"to_reload"}


def test_postgresql_finds_it_too(site, postgresql):
    analysis = site(lambda day, _: day < 150, on=postgresql).open().read(Work())
    assert list(open_thin(analysis)) == list(analysis.readings.earlier) == [ORDER]


def test_a_sample_finds_one_object_that_collapsed_and_a_refresh_keeps_it(site, monkeypatch):
    monkeypatch.setattr(earlier_counts, "SAMPLED_IDS", 100)
    monkeypatch.setattr(earlier_counts, "MOST_RUNS", 100)
    session = site(lambda day, name: day < 150 or name == "Head", ("Head", "Line")).open()
    for analysis in (session.read(Work()), session.refresh(Work())):
        assert {id: len(runs) < 140 for id, runs in analysis.readings.earlier.items()} == {ORDER: True}
        assert {load.object_name for load in open_thin(analysis)[ORDER]} == {"Line"}
    (finding,) = low_volumes(analysis)
    assert not open_thin(analysis.preferring(expected=finding.as_expected))


@pytest.mark.parametrize(
    ("share", "is_read"),
    [
        (lambda day, _: 1.01**day, False),
        (lambda day, _: 1000 if day == 0 else 1, False),  # a go-live
        (lambda day, _: 20 if 60 < day < 120 else 1, True),  # a season
    ],
)
def test_a_feed_that_only_had_other_levels_is_not_accused(site, share, is_read):
    analysis = site(share).open().read(Work())
    assert analysis.catalog.unread.period_from_id
    assert (ORDER in analysis.readings.earlier, CUSTOMER in analysis.readings.earlier) == (is_read, False)
    assert not open_thin(analysis)
