"""The real Apprise, against a mail server and a webhook on the loopback address."""

import errno
import io
import os
import random
import shutil
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest

from catalog_admin.cli import watch as command
from catalog_admin.cli.main import run
from catalog_admin.domain.alerts import telling
from catalog_admin.domain.catalog.rows import LoggedError
from catalog_admin.service import diagnostics
from catalog_admin.service.alerts import attempts, checking, sending, watcher
from catalog_admin.service.user_data import alert_setup, mutes, profiles
from catalog_admin.service.user_data.profiles import Auth
from tests.estate import CUSTOMER, ORDER, Estate, night
from tests.receivers import MailServer, Webhook
from tests.support import write_export


@pytest.fixture(autouse=True)
def own_log(monkeypatch):
    monkeypatch.setattr(diagnostics.log, "handlers", [])
    yield
    for handler in diagnostics.log.handlers:
        handler.close()


@pytest.fixture
def webhook(monkeypatch):
    with Webhook() as server:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", server.address)
        yield server


@pytest.fixture
def mail(monkeypatch, webhook):
    with MailServer() as server:
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}, {server.address}")
        yield server


class Warehouse:
    """An export that is written again after each run."""

    def __init__(self, folder):
        self.folder, self.estate, self.hour = folder, Estate(16).nights(20), night(20)
        self.once = ["watch", "--once", "--file", folder]
        self.write()

    def write(self, errors=()):
        write_export(self.folder, self.estate.catalog(self.hour), errors)

    def run(self, fail=None, hours=2):
        self.estate.run(self.hour, fail=fail)
        self.hour += hours
        self.write()


@pytest.fixture
def warehouse(tmp_path):
    return Warehouse(tmp_path / "Prod")


def test_failure_repeat_worsening_and_recovery(cli, warehouse, webhook, mail, home):
    def round_():
        code, posted, mailed = cli(*warehouse.once).code, webhook.take(), mail.take()
        assert [m["title"] for m in posted] == [m["title"] for m in mailed]
        return code, [f"{m['type']} {m['title'].split(': Prod')[0]}" for m in posted]

    assert round_() == (0, [])
    warehouse.run(fail=CUSTOMER, hours=0.5)
    assert round_() == (1, ["warning Warning"])
    warehouse.run(fail=CUSTOMER, hours=0.5)
    assert round_() == (1, [])
    warehouse.run(fail=CUSTOMER)
    assert round_() == (2, ["failure Worse, critical"])
    warehouse.run()
    assert round_() == (0, ["success Resolved"])
    assert round_() == (0, [])
    assert not any(b"SECRET" in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_message_has_the_deadline_and_error_text_only_if_asked(cli, warehouse, webhook, monkeypatch):
    warehouse.run(fail=ORDER)
    warehouse.write([LoggedError(warehouse.estate.catalog(0).latest(ORDER).id, "1", "Duplicate key (Ann)")])
    cli(*warehouse.once)
    (plain,) = webhook.take()
    assert "Rerun deadline: 2026-06-21 17:" in plain["message"]
    assert "What to do: " in plain["message"]
    assert "Ann" not in plain["message"]
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address}2")  # which has not been told
    cli(*warehouse.once, "--error-text")
    assert "Duplicate key (Ann) (code 1)" in webhook.take()[0]["message"]


@pytest.mark.parametrize("which", ["webhook", "mail"])
def test_a_dead_receiver_gets_everything_later_and_the_other_nothing_twice(
    cli, warehouse, webhook, mail, which, home
):
    dead, alive = (webhook, mail) if which == "webhook" else (mail, webhook)
    dead.refusing = True
    for fail in (CUSTOMER, None):
        warehouse.run(fail=fail)
        result = cli(*warehouse.once)
        assert (result.code, "could not be sent" in result.err, "SECRET" in result.err) == (3, True, False)
    dead.refusing = False
    assert cli(*warehouse.once).code == 0
    titles = dead.titles()
    assert ([title.split(":")[0] for title in titles], alive.titles()) == (["Warning", "Resolved"], titles)
    assert b"SECRET" not in diagnostics.log_path().read_bytes()


def test_too_many_waiting_messages_are_counted(cli, warehouse, webhook, monkeypatch):
    monkeypatch.setattr(telling, "MOST_WAITING", 1)
    webhook.refusing = True
    for fail in (CUSTOMER, None):
        warehouse.run(fail=fail)
        cli(*warehouse.once)
    webhook.refusing = False
    cli(*warehouse.once)
    assert [title[:22] for title in webhook.titles()] == ["Prod: 1 older alert le", "Resolved: Prod: Failur"]


def test_a_dead_catalog_is_an_alert_in_the_third_round_and_resolves_nothing(cli, warehouse, webhook):
    warehouse.run(fail=CUSTOMER)
    cli(*warehouse.once)
    webhook.take()
    shutil.rmtree(warehouse.folder)
    rounds = [(cli(*warehouse.once).code, webhook.titles()) for _ in range(4)]
    assert rounds == [(3, []), (3, []), (3, ["Cannot be checked: Prod"]), (3, [])]
    warehouse.write()
    cli(*warehouse.once)
    assert webhook.titles() == ["Resolved (1 finding still open): Prod: it can be checked again"]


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


def start(warehouse):
    words = [sys.executable, "-m", "catalog_admin", *map(str, warehouse.once)]
    return subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=os.environ)


def test_a_kill_during_a_round_repeats_only_the_message_on_its_way(cli, warehouse, webhook):
    warehouse.run(fail=CUSTOMER)
    webhook.before_answering = lambda: process.kill() or "hang up"
    process = start(warehouse)
    assert process.wait(120) != 0
    webhook.before_answering = lambda: None
    assert [cli(*warehouse.once).code for _ in range(2)] == [1, 1]
    first, again = webhook.titles()
    assert first == again


def test_two_watchers_at_once_send_each_message_once(cli, warehouse, webhook):
    warehouse.run(fail=CUSTOMER)
    on_its_way = threading.Event()
    webhook.before_answering = lambda: (on_its_way.set(), time.sleep(1))
    process = start(warehouse)
    assert on_its_way.wait(120)  # The first has sent it, and has not yet noted that.
    assert (cli(*warehouse.once).code, process.wait(120), len(webhook.take())) == (1, 1, 1)


def test_it_keeps_going_and_prints_only_changes(cli, warehouse, webhook, monkeypatch):
    steps = [lambda: None, lambda: warehouse.run(fail=CUSTOMER), lambda: None, warehouse.run]

    def sleep(_seconds):
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    clock = SimpleNamespace(sleep=sleep, monotonic=time.monotonic)
    monkeypatch.setattr(command, "time", clock)
    result = cli("watch", "--every", "10m", "--file", warehouse.folder)
    assert [line.split()[3] for line in result.out.splitlines()] == ["OK", "WARNING", "OK"]
    assert len(webhook.take()) == 2


def test_the_summary_comes_once_a_day_and_late_if_it_must(cli, warehouse, webhook, monkeypatch):
    def summaries(day, hour):
        monkeypatch.setattr(mutes, "local_now", lambda: datetime(2026, 6, day, hour).astimezone())
        return cli(*warehouse.once, "--summary", "08:00").code, webhook.titles()

    sent = (0, ["Daily summary: 1 catalog watched, none needs attention"])
    assert [summaries(1, hour) for hour in (7, 8, 9)] == [(0, []), sent, (0, [])]
    webhook.refusing = True
    assert summaries(2, 8) == (3, [])
    webhook.refusing = False
    assert summaries(2, 9) == sent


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
    assert "none is marked as watched" in cli("watch", "--once").err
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


def test_a_wrong_address_is_refused_without_being_repeated(cli, webhook, monkeypatch):
    assert (cli("watch", "--test").code, webhook.titles()) == (0, ["Test message from Catalog Admin"])
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{webhook.address} nonsense://SECRET")
    result = cli("watch", "--once", "--demo")
    assert (result.code, "Address 2" in result.err, "SECRET" in result.err) == (3, True, False)


def test_a_damaged_record_is_reported_and_left(cli, warehouse, webhook, home):
    cli(*warehouse.once)
    (record,) = (home / "watch").glob("*.json")
    record.write_text("{")
    result = cli(*warehouse.once)
    assert (result.code, "is damaged" in result.err, record.read_text()) == (3, True, "{")


def headings(server):
    return [title.split(":")[0] for title in server.titles()]


def fill_the_disk(patch):
    def fsync(_file):
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(os, "fsync", fsync)


def test_a_leaver_is_reported_once_and_holds_up_nobody(cli, warehouse, mail, monkeypatch):
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", f"{mail.address},left@example.test")
    mail.refused["left@example.test"] = 550
    for fail in (CUSTOMER, None):
        warehouse.run(fail=fail)
        assert [cli(*warehouse.once).code for _ in range(2)] == [3, 3]
    assert "left@example.test" in mail.messages[1]["message"]
    assert headings(mail) == ["Warning", "Alerts are not reaching 1 recipient", "Resolved"]


def test_a_message_whose_text_is_refused_blocks_no_later_one(cli, warehouse, webhook):
    webhook.status_for = lambda body: 413 if "What to do" in body["message"] else 200
    for fail in (CUSTOMER, None):
        warehouse.run(fail=fail)
        cli(*warehouse.once)
    assert headings(webhook) == ["News about Prod", "Resolved"]


def test_a_stalled_destination_holds_up_neither_another_nor_the_next_round(
    warehouse, webhook, mail, monkeypatch
):
    monkeypatch.setattr(attempts, "LIMIT_SECONDS", 600)
    mail.stalling, arrived = True, threading.Semaphore(0)
    webhook.before_answering = arrived.release
    with closing(watcher.Watcher(checking.CheckOptions())) as watching:
        for fail in (CUSTOMER, None):
            warehouse.run(fail=fail)
            watching.begin_round([warehouse.folder], sending.destinations())
            assert arrived.acquire(timeout=60)
        mail.stalling = False
        watching.under_way[warehouse.folder].result(60)
    assert headings(webhook) == ["Warning", "Resolved"]


@pytest.mark.parametrize("fault", ["disk is full", "is damaged"])
def test_without_its_record_it_alerts_and_says_why(cli, warehouse, webhook, home, monkeypatch, fault):
    cli(*warehouse.once)
    if fault == "is damaged":
        next((home / "watch").glob("*.json")).write_text("{")
    else:
        fill_the_disk(monkeypatch)
    assert cli(*warehouse.once, "--summary", "00:00").code == 3
    summaries = webhook.take()
    assert fault != "is damaged" or "1 needing attention" in summaries[0]["title"]
    warehouse.run(fail=CUSTOMER)
    with closing(watcher.CatalogWatch(warehouse.folder, checking.CheckOptions())) as watch:
        for _ in range(2):  # One that keeps running remembers what it sent.
            watch.round(sending.destinations(), error_text=False)
    (alert,) = webhook.take()
    assert (alert["title"][:7], fault in alert["message"]) == ("Warning", True)
    shutil.rmtree(warehouse.folder)
    assert (cli(*warehouse.once).code, headings(webhook)) == (3, ["Cannot be checked"])


def test_a_closed_output_stops_no_alert(warehouse, webhook, monkeypatch):
    class Closed(io.StringIO):
        def write(self, _text):
            raise BrokenPipeError

    warehouse.run(fail=CUSTOMER)
    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, Closed())
    assert run([*map(str, warehouse.once), "--summary", "00:00"], None) == 1
    assert headings(webhook) == ["Warning", "Daily summary"]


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


def test_the_heartbeat_follows_only_a_round_in_which_all_went_well(cli, warehouse, webhook, monkeypatch):
    with Webhook() as monitor:
        monkeypatch.setenv("CATALOG_ADMIN_HEARTBEAT", f"http://127.0.0.1:{monitor.port}/SECRET")
        warehouse.run(fail=CUSTOMER)
        webhook.refusing = True
        assert (cli(*warehouse.once).code, monitor.gets) == (3, [])
        webhook.refusing = False
        assert (cli(*warehouse.once, "--profile", "Gone").code, monitor.gets) == (3, [])
        assert (cli(*warehouse.once).code, monitor.gets) == (1, ["/SECRET"])
        monitor.refusing = True
        result = cli(*warehouse.once)
    assert (result.code, "HTTP 503" in result.err, "SECRET" in result.err) == (3, True, False)
    assert b"SECRET" not in diagnostics.log_path().read_bytes()


def test_a_destination_gets_only_what_it_is_limited_to(cli, warehouse, webhook, monkeypatch):
    limits = ["catalogs=prod&batches=nightly", "catalogs=Test", "batches=Other", "severity=critical"]
    given = [f"{webhook.address}/{number}#{limit}" for number, limit in enumerate(limits)]
    monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", " ".join(given))
    told = []
    for fail, hours in ((CUSTOMER, 0.5), (CUSTOMER, 0.5), (CUSTOMER, 2), (None, 2)):
        warehouse.run(fail=fail, hours=hours)
        cli(*warehouse.once)
        told.append(sorted(message["path"][-1] for message in webhook.take()))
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


@pytest.mark.parametrize("seed", [1, 2])
def test_everyone_gets_every_alert_in_order_whatever_goes_wrong(cli, warehouse, monkeypatch, home, seed):
    chance = random.Random(seed)
    with ExitStack() as stack:
        steady, hook, post = (stack.enter_context(kind()) for kind in (Webhook, Webhook, MailServer))
        given = f"{steady.address} {hook.address} {post.address},ops@example.test"
        monkeypatch.setenv("CATALOG_ADMIN_NOTIFY", given)

        def behave(web, mail):
            hook.stalling, post.stalling, post.refusing = web == "stall", mail == "stall", mail == 421
            hook.status_for = lambda _: web
            post.refused = {"ops@example.test": mail} if mail in (450, 550) else {}

        def killed_round():
            started = []
            steady.before_answering = lambda: started[0].kill() or "hang up"
            started.append(start(warehouse))
            assert started[0].wait(120) != 0
            steady.before_answering = lambda: None

        faults = chance.sample(["kill", "disk", "disk", "", "", "", "", ""], 8)
        for step, fault in enumerate(faults):
            warehouse.hour = night(20 + step // 2, 1.5 * (step % 2))
            warehouse.run(fail=None if step % 2 else CUSTOMER, hours=0.5)
            behave(
                chance.choice([200, 302, 401, 429, 503, "stall"]),
                chance.choice([250, 421, 450, 550, "stall"]),
            )
            with monkeypatch.context() as patch:
                patch.setattr(attempts, "LIMIT_SECONDS", 1.5)
                if fault == "kill":
                    killed_round()
                elif fault == "disk":
                    with monkeypatch.context() as disk:
                        fill_the_disk(disk)
                        assert cli(*warehouse.once).code == 3
                    assert any("disk is full" in message["message"] for message in steady.messages)
                cli(*warehouse.once)
        behave(200, 250)
        assert cli(*warehouse.once).code == 0

    def alerts(messages):
        """Return each once, in the order in which they first came."""
        found = (m for m in messages if "Prod as of" in m["message"])
        return list(
            dict.fromkeys((m["title"].split(":")[0], m["message"].split("Prod as of")[1][:17]) for m in found)
        )

    expected = alerts(steady.messages)
    assert [heading for heading, _ in expected] == ["Warning", "Resolved"] * 4
    mails = [[m for m in post.messages if m["mail"]["To"].startswith(name)] for name in ("dba", "ops")]
    assert [alerts(each) for each in (hook.messages, *mails)] == [expected] * 3
    assert not any(b"SECRET" in path.read_bytes() for path in home.rglob("*") if path.is_file())
