"""Who is told, and when nobody is."""

import shutil
from dataclasses import replace
from datetime import datetime, timedelta

import pytest

from catalog_admin.domain.alerts.scope import Scope
from catalog_admin.service.alerts.targets import labels_of
from catalog_admin.service.user_data import alert_setup, mutes, profiles
from tests.cli.watch.support import headings
from tests.estate import BATCHES, CUSTOMER, NIGHTLY, OTHER, Estate, night
from tests.support import write_export


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (["acknowledge", "failed_batch", "--batch", "nightly"], "Acknowledged by "),
        (["silence", "--for", "2h"], "Silenced until "),
    ],
)
def test_muting_stops_the_alert_and_leaves_check_as_it_was(cli, warehouse, webhook, words, shown):
    source = ["--file", warehouse.folder]
    warehouse.run(fail=CUSTOMER)
    assert cli(*words, *source, "--note", "Vendor is on it").code == 0
    assert (cli(*warehouse.once).code, webhook.take()) == (1, [])
    checked = cli("check", *source)
    assert (checked.code, shown in checked.out, "Vendor is on it" in checked.out) == (1, True, True)
    assert cli("check", *source, "--format", "json").json["findings"][0]["note"] == "Vendor is on it"
    assert cli(*[word for word in words if word not in ("--for", "2h")], "--remove", *source).code == 0
    cli(*warehouse.once)
    assert len(webhook.take()) == 1


def test_a_destination_gets_only_what_it_is_limited_to(cli, warehouse, webhook, monkeypatch):
    limits = ["catalogs=prod&batches=nightly", "catalogs=Test", "batches=Other", "severity=critical"]
    given = [f"{webhook.address}/{number}#{limit}" for number, limit in enumerate(limits)]
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", " ".join(given))
    told = []
    for fail, hours in ((CUSTOMER, 0.5), (CUSTOMER, 0.5), (CUSTOMER, 2), (None, 2)):
        warehouse.run(fail=fail, hours=hours)
        cli(*warehouse.once)
        told.append(sorted(m["path"][-1] for m in webhook.take() if "Prod as of" in m["message"]))
    assert told == [["0"], [], ["0", "3"], ["0", "3"]]


def test_a_critical_finding_is_repeated_until_it_is_acknowledged(cli, warehouse, webhook, monkeypatch):
    def told(hours, *options):
        monkeypatch.setattr(
            mutes, "local_now", lambda: datetime(2026, 6, 1).astimezone() + timedelta(hours=hours)
        )
        cli(*warehouse.once, *options)
        return headings(webhook)

    for _ in range(3):
        warehouse.run(fail=CUSTOMER, hours=0.5)
    again = ["Not acknowledged, critical"]
    assert [told(hours) for hours in (0, 3.9, 4, 7)] == [["Critical"], [], again, []]
    assert [told(9, "--repeat", "never"), told(9, "--repeat", "1h")] == [[], again]
    cli("acknowledge", "failed_batch", "--file", warehouse.folder)
    assert told(20) == []


def test_a_silence_set_in_advance_holds_only_for_its_time(cli, warehouse, webhook, monkeypatch):
    def at(hour):
        monkeypatch.setattr(mutes, "local_now", lambda: datetime(2026, 6, 1, hour).astimezone())

    at(0)
    for start in ("02:00", "06:00"):
        words = ["--from", f"2026-06-01 {start}", "--for", "2h", "--format", "json"]
        made = cli("silence", *words, "--file", warehouse.folder).json
    assert (made["silenced_from"][11:16], made["silenced_until"][11:16]) == ("06:00", "08:00")
    warehouse.run(fail=CUSTOMER)
    told = []
    for hour in (1, 3, 5, 7, 9):
        at(hour)
        cli(*warehouse.once)
        told.append(headings(webhook))
    assert told == [["Warning"], [], ["Still open, warning"], [], ["Still open, warning"]]


@pytest.mark.parametrize("limit", ["batches=Nightly,Nighlty", "catalogs=Prod,Nighlty"])
def test_a_name_in_a_limit_that_matches_nothing_is_told_once_and_stops_the_heartbeat(
    cli, warehouse, webhook, monkeypatch, limit
):
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}#{limit}")
    monkeypatch.setenv("CATALOG_ADMIN_HEARTBEAT", f"http://127.0.0.1:{webhook.port}/beat")
    results = [cli(*warehouse.once) for _ in range(2)]
    assert [(each.code, 'has "nighlty", and' in each.err.lower()) for each in results] == [(3, True)] * 2
    (told,) = webhook.take()
    assert ('"nighlty"' in told["message"].lower(), webhook.gets) == (True, [])
    cli(*warehouse.once, "--summary", "00:00")
    assert webhook.titles() == ["Daily summary: 1 catalog watched, but the set-up needs attention"]


def test_a_batch_in_a_limit_may_be_in_any_catalog_even_one_that_is_down(
    cli, warehouse, webhook, monkeypatch, tmp_path
):
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}#batches=Other")
    finance = write_export(tmp_path / "Finance", Estate(16).nights(20, batch=OTHER).catalog(night(19, 9)))
    assert cli(*warehouse.once, "--file", finance).code == 0
    shutil.rmtree(finance)
    cli(*warehouse.once, "--file", finance)
    assert webhook.take() == []


def test_a_limit_follows_a_batch_that_is_redeployed_under_another_name(cli, warehouse, webhook, monkeypatch):
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}#batches=Nightly")
    monkeypatch.setitem(BATCHES, OTHER, ("Nightly v2", *BATCHES[NIGHTLY][1:]))
    estate = Estate(16).nights(20).nights(range(20, 26), batch=OTHER).run(night(26), OTHER, fail=OTHER + 1)
    write_export(warehouse.folder, estate.catalog(night(26, 2)))
    assert cli(*warehouse.once).code == 1
    assert [title[:32] for title in webhook.titles()] == ["Warning: Prod: Nightly v2 failed"]


def test_a_saved_limit_outlasts_a_new_name_and_says_when_its_connection_is_gone(
    cli, warehouse, webhook, monkeypatch, credential_store
):
    monkeypatch.delenv("CATALOG_ADMIN_NOTIFY")
    profile = profiles.Profile("Finance", profiles.Address("sql01", "BimlCatalog"))
    alert_setup.add_destination("id", "Ops", webhook.address)
    alert_setup.set_scope("id", Scope(labels_of(profile)))
    profiles.save(replace(profile, name="Accounts"))
    assert (cli(*warehouse.once).code, webhook.take()) == (0, [])
    profiles.remove("Accounts")
    assert cli(*warehouse.once).code == 3
    assert webhook.take()[0]["message"].startswith('Ops may be missing alerts: its limit has "finance"')
