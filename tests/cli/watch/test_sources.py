"""Which catalogs are read, under which thresholds, and those that cannot be."""

import shutil
from dataclasses import replace

import pytest

from catalog_admin.service.alerts import checking
from catalog_admin.service.user_data import alert_setup, profiles
from catalog_admin.service.user_data.profiles import Auth
from tests.cli.watch.support import Warehouse, headings
from tests.estate import CUSTOMER, Estate, night
from tests.support import write_export


def test_a_dead_catalog_is_an_alert_in_the_third_round_and_resolves_nothing(cli, warehouse, webhook):
    warehouse.run(fail=CUSTOMER)
    cli(*warehouse.once)
    webhook.take()
    shutil.rmtree(warehouse.folder)
    rounds = [(cli(*warehouse.once).code, webhook.titles()) for _ in range(4)]
    assert rounds == [(3, []), (3, []), (3, ["Cannot be checked: Prod"]), (3, [])]
    warehouse.write()
    cli(*warehouse.once)
    assert webhook.titles() == ["Resolved (1 incident still open): Prod: it can be checked again"]


def test_a_stalled_server_holds_up_no_other(cli, warehouse, webhook, serve, monkeypatch):
    monkeypatch.setattr(checking, "LIMIT_SECONDS", 60)
    served = serve(Estate(16).nights(20).catalog(night(19, 9)))
    stall = served.responder.faults.stall("Execution")
    webhook.before_answering = stall.release  # so the server answers only once the other's alert is out
    warehouse.run(fail=CUSTOMER)
    result = cli("watch", "--once", *served.options(), "--file", warehouse.folder)
    assert (result.code, len(webhook.take()), result.out.count(": OK - ")) == (1, 1, 1)


def test_a_server_that_never_answers_is_given_up(cli, serve, monkeypatch):
    monkeypatch.setattr(checking, "LIMIT_SECONDS", 0.5)
    served = serve(Estate(16).nights(2).catalog(night(1, 9)))
    stall = served.responder.faults.stall("SELECT")
    result = cli("watch", "--once", *served.options())
    stall.release()
    assert (result.code, "did not answer in time" in result.out) == (3, True)


def test_check_and_watch_share_saved_thresholds_with_options_on_top(cli, warehouse):
    source = ["--file", warehouse.folder]
    assert cli("thresholds", *source, "--load-hours", "0.01", "--format", "json").json["load_hours"] == 0.01
    assert cli("check", *source).code == cli(*warehouse.once).code != 0
    assert cli("check", *source, "--load-hours", "99").code == 0
    assert cli("thresholds", *source, "--reset", "--format", "json").json["load_hours"] is None


def test_check_answers_for_every_source_worst_first(cli, warehouse, tmp_path):
    fine = ["--file", Warehouse(tmp_path / "Test").folder]
    warehouse.run(fail=CUSTOMER)
    both = ["--file", warehouse.folder, *fine]
    result = cli("check", *both)
    assert (result.code, result.out.count("|"), result.out[:15]) == (1, 1, "WARNING - Prod:")
    result = cli("check", *both, "--profile", "Gone", "--format", "json")
    states = [(each["name"], each["status"]) for each in result.json["catalogs"]]
    assert (result.code, states) == (3, [("Prod", "warning"), ("Test", "ok"), ("Gone", "unknown")])
    assert cli("check", *both, "--profile", "Gone", "--demo").code == 2
    assert cli("check", *both, "--format", "csv").out.splitlines()[1].startswith("Prod,failed_batch")
    other = cli("status", *both)
    assert ("Only the last is used" in other.err, "Test [export]" in other.out) == (True, True)
    assert cli("status", *fine, "--demo").code == 2


def test_servers_are_paired_with_their_databases(cli, monkeypatch):
    monkeypatch.setattr("catalog_admin.cli.source.open_target", lambda *_: 1 / 0)

    def names(*words):
        return [each["name"] for each in cli("check", *words, "--format", "json").json["catalogs"]]

    assert names("--server", "a", "--server", "b", "--database", "X") == ["X on a", "X on b"]
    assert names("--server", "a", "--database", "X", "--database", "Y") == ["X on a", "Y on a"]
    assert names("--server", "a", "--database", "X", "--server", "b", "--database", "Y") == [
        "X on a",
        "Y on b",
    ]
    assert "not clear" in cli("check", *["--server", "a"] * 3, "--database", "X", "--database", "Y").err


def test_only_watched_connections_are_read_and_no_password_is_asked_for(cli, serve, webhook, monkeypatch):
    served = serve(Estate(16).nights(20).run(night(20), fail=CUSTOMER).catalog(night(20, 2)))
    profile = served.profile()
    profiles.save(profile)
    assert "none is watched" in cli("watch", "--once").err
    alert_setup.set_watched(profile, True)
    assert "password of app is not saved" in cli("watch", "--once").out
    interactive = replace(
        profile, name="Entra", address=replace(profile.address, auth=Auth.ENTRA_INTERACTIVE)
    )
    profiles.save(interactive, replaces=profile.name)
    assert "interactive sign-in cannot be watched" in cli("watch", "--once").out
    assert not served.responder.statements
    profiles.save(profile, replaces="Entra")
    monkeypatch.setenv("CATALOG_ADMIN_PASSWORD", served.responder.logins["app"].password)
    assert (cli("watch", "--once").code, cli("check", "--all-profiles").code) == (1, 1)
    assert webhook.titles()[0].startswith("Warning: Warehouse: Nightly failed")


@pytest.mark.parametrize("rows", [1, 2, 30, -2, -4])
def test_half_an_export_resolves_nothing_and_keeps_an_acknowledgement(cli, warehouse, webhook, rows):
    warehouse.run(fail=CUSTOMER)
    cli(*warehouse.once)
    cli("acknowledge", "failed_batch", "--file", warehouse.folder)
    runs = warehouse.folder / "Execution.csv"
    runs.write_bytes(b"".join(runs.read_bytes().splitlines(keepends=True)[:rows]))
    assert cli(*warehouse.once).code == 3
    warehouse.write()
    cli(*warehouse.once)
    assert headings(webhook) == ["Warning"]
    assert "Acknowledged by" in cli("check", "--file", warehouse.folder).out


def test_another_catalog_at_the_path_resolves_nothing(cli, warehouse, webhook):
    warehouse.run(fail=CUSTOMER)
    cli(*warehouse.once)
    other = Estate(16)
    for day in range(10):
        other.run(night(day, 3))
    write_export(warehouse.folder, other.catalog(night(9, 9)))
    assert (cli(*warehouse.once).code, headings(webhook)) == (0, ["Warning", "Another catalog"])


@pytest.mark.parametrize("value", ["Ann Lee", '"Lee, ""Ann"" and Ann"'])
def test_the_alert_about_a_broken_file_quotes_it_only_if_asked(cli, warehouse, webhook, monkeypatch, value):
    runs = warehouse.folder / "Execution.csv"
    lines = runs.read_text("utf-8").splitlines()
    lines[3] = f"{value},{lines[3].partition(',')[2]}"
    runs.write_text("\n".join(lines), "utf-8")
    for _ in range(3):
        cli(*warehouse.once)
    (alert,) = webhook.take()
    assert ('"Execution.csv", line 4' in alert["message"], "Ann" in str(alert)) == (True, False)
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}2")
    cli(*warehouse.once, "--error-text")
    assert "Ann" in webhook.take()[0]["message"]
