"""Unattended commands never wait for input. Windows' functions are stood in for."""

import io
import sys
from types import SimpleNamespace

import pytest

from catalog_admin.cli import attendance, server_options
from tests.db.write.support import setting, warehouse


@pytest.fixture
def windows(monkeypatch):
    """A Windows whose standard input claims to be a terminal, as NUL and hidden consoles do."""
    state = SimpleNamespace(is_console=True, has_window=True, has_screen=True, typing=False)

    def describe_station(_station, _index, flags, *_):
        flags[2] = int(state.has_screen)
        return 1

    functions = SimpleNamespace(
        GetStdHandle=lambda _: 8,
        GetConsoleMode=lambda *_: int(state.is_console),
        GetConsoleWindow=lambda: 16 if state.has_window else None,
        GetProcessWindowStation=lambda: 24,
        GetUserObjectInformationW=describe_station,
    )
    terminal = io.StringIO("y\n")
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)
    monkeypatch.setattr(attendance, "import_module", lambda _: SimpleNamespace(kbhit=lambda: state.typing))
    monkeypatch.setattr(attendance, "_library", lambda _: functions)
    monkeypatch.setattr(attendance, "ON_WINDOWS", True)
    monkeypatch.setattr(attendance, "PATIENCE_SECONDS", 0)
    monkeypatch.setattr(server_options, "getpass", lambda _: "secret")
    monkeypatch.delenv("SSH_CONNECTION", raising=False)
    return state


@pytest.fixture
def served(serve):
    return serve(warehouse())


@pytest.fixture
def login(served):
    where = ("--server", served.responder.address, "--database", "BimlCatalog")
    return *where, "--user", "app", "--trust-server-certificate"


@pytest.mark.parametrize("lacking", ["is_console", "has_window", "has_screen"])
def test_a_check_that_nobody_can_see_asks_for_no_password(windows, cli, login, lacking):
    setattr(windows, lacking, False)
    result = cli("check", *login)
    assert (result.code, "no terminal" in result.out + result.err) == (3, True)


def test_a_console_over_ssh_has_somebody_at_it(windows, monkeypatch):
    windows.has_screen = False
    monkeypatch.setenv("SSH_CONNECTION", "yes")
    assert server_options.has_terminal()


def test_a_question_that_nobody_answers_is_given_up(windows, cli, served, login):
    result = cli("check", *login)
    assert (result.code, "Nobody answered" in result.out + result.err) == (3, True)
    assert cli("set", "RestartFlagExpiryHours", "16", *served.options()).code == 1
    assert setting(served) == "0"


def test_a_person_is_asked(windows, cli, served, login):
    windows.typing = True
    assert cli("set", "RestartFlagExpiryHours", "16", *login).code == 0
    assert setting(served) == "16"


def test_an_interactive_sign_in_is_not_started_unattended(cli, served, login):
    result = cli("check", *login, "--auth", "entra-interactive")
    assert (result.code, "needs a person" in result.out + result.err) == (3, True)
    assert served.responder.requests == []
