import json
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import requests
import truststore

from catalog_admin.domain.alerts import words
from catalog_admin.domain.alerts.words import Message
from catalog_admin.domain.findings.model import Severity
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.alerts import addresses, scheduled_task
from catalog_admin.service.alerts.addresses import MailSecurity
from catalog_admin.service.alerts.sending import destination_at, destinations, send
from catalog_admin.service.user_data import alert_setup
from tests.receivers import MailServer, Webhook

HOSTILE = "<!channel> <at>Ann</at> @here [x](http://a.test) *b*\r\nBcc: x@example.test"
TEAMS = "workflows://127.0.0.1/abc123/signature"
SLACK = "slack://T0000000/B0000000/abcdefghijklmnopqrstuvwx"
PAGERDUTY = addresses.pagerduty_address("a" * 32)


@pytest.fixture
def posted(monkeypatch):
    """Takes the place of the network, since these services' hosts are fixed."""
    bodies = []

    def request(_session, method, url, data=None, **_):
        bodies.append(json.loads(data))
        return SimpleNamespace(status_code=200, content=b"ok", text="ok", headers={})

    monkeypatch.setattr(requests.Session, "request", request)
    monkeypatch.setattr(truststore, "inject_into_ssl", lambda: None)
    return bodies


def about(name):
    return words.unchecked_message(name, 3, AdminError("No.", "Look."), "now", False)


@pytest.mark.parametrize("address", [TEAMS, SLACK, PAGERDUTY])
def test_no_markup_or_mention_comes_from_a_name(posted, address):
    send(destination_at(address), about(HOSTILE))
    text = json.dumps(posted, ensure_ascii=False)
    assert "Ann" in text
    assert [
        s for s in ("<!", "<at>", "@here", "](", "http://a.", "*b*", "mention", "\\nBcc") if s in text
    ] == []


@pytest.mark.parametrize(("address", "most"), [(TEAMS, 28_000), (SLACK, 40_000), (PAGERDUTY, 1024)])
def test_a_long_message_is_cut_and_says_so(posted, address, most):
    send(destination_at(address), Message("Title", "Stage_Order é. " * 20_000, Severity.CRITICAL))
    (body,) = posted
    text = body["payload"]["summary"] if address == PAGERDUTY else json.dumps(body, ensure_ascii=False)
    assert (len(text) <= most, "Cut here" in text) == (True, True)


def test_pagerduty_has_one_incident_for_a_catalog_until_all_is_well(posted):
    for severity in Severity:
        send(destination_at(PAGERDUTY), Message("Title", "Body", severity, "prod"))
    events = [(body["event_action"], body["dedup_key"]) for body in posted]
    assert events == [("trigger", "prod"), ("trigger", "prod"), ("resolve", "prod")]


def test_a_name_adds_no_header_to_a_mail():
    with MailServer() as server:
        typed = (f"127.0.0.1:{server.port}", MailSecurity.NONE, "a@example.test", "b@example.test", "", "")
        send(destination_at(addresses.mail_address(*typed)), about(HOSTILE))
    ((mail, body),) = [(message["mail"], message["message"]) for message in server.messages]
    assert (mail["Bcc"], mail["To"], mail.get_content_type()) == (None, "b@example.test", "text/plain")
    assert "<at>Ann</at>" in body


def test_a_mail_password_may_hold_any_sign_and_is_no_part_of_the_id():
    import apprise

    def address(password):
        typed = (
            "mail.example.test:587",
            MailSecurity.STARTTLS,
            "a@example.test",
            "b@example.test",
            "CORP\\a",
        )
        return addresses.mail_address(*typed, password)

    plugin = apprise.Apprise.instantiate(destination_at(address("p@:/?&%41 #")).address)
    assert (plugin.user, plugin.password, plugin.port) == ("CORP\\a", "p@:/?&%41 #", 587)
    assert destination_at(address("one")).id == destination_at(address("two")).id


def test_a_webhook_keeps_its_path_and_parameters():
    with Webhook() as server:
        address = addresses.webhook_address(f"http://127.0.0.1:{server.port}/a/b?code=x%2By&to=ops")
        send(destination_at(address), about("Prod"))
    assert server.messages[0]["path"] == "/a/b?code=x%2By&to=ops"


@pytest.mark.parametrize(
    "address", ["", "SECRET", "https://example.test/SECRET", "slack://SECRET", "json://["]
)
def test_a_wrong_address_is_refused(address):
    with pytest.raises(UsageError) as refusal:
        destination_at(address)
    assert "SECRET" not in str(refusal.value)


def test_a_saved_address_is_in_the_credential_store_alone(credential_store, home):
    made = destination_at(SLACK, "Ops")
    alert_setup.add_destination(made.id, made.name, SLACK)
    assert destinations() == [made]
    assert "T0000000" not in (home / "alerts.json").read_text()
    alert_setup.remove_destination(made.id)
    assert (destinations(), credential_store) == ([], {})


def test_without_a_credential_store_nothing_is_saved():
    with pytest.raises(AdminError, match="CATALOG_ADMIN_NOTIFY"):
        alert_setup.add_destination("id", "Ops", SLACK)
    assert destinations() == []


def test_the_task_runs_on_battery_catches_up_and_cannot_hang_for_days(monkeypatch):
    monkeypatch.setattr("sys.executable", "/R&D tools/python")
    monkeypatch.setenv("CATALOG_ADMIN_HOME", "/R&D data")
    task = ElementTree.fromstring(scheduled_task.definition(5, signed_out=True).encode("utf-16"))
    values = {element.tag.split("}")[1]: element.text for element in task.iter()}
    expected = {
        "Interval": "PT5M",
        "DisallowStartIfOnBatteries": "false",
        "StartWhenAvailable": "true",
        "ExecutionTimeLimit": "PT20M",
        "LogonType": "Password",
        "Command": '"/R&D tools/python"',
        "Arguments": '-m catalog_admin watch --once --data-folder "/R&D data"',
        "WakeToRun": "true",
    }
    assert expected.items() <= values.items()
