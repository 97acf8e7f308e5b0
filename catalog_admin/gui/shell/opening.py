"""Choosing a catalog's file, and reading a catalog for the first time."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from PySide6.QtWidgets import QWidget

from catalog_admin.domain.analysis import Analysis
from catalog_admin.gui.dialogs.files import FILE_FILTER
from catalog_admin.gui.widgets.saving import ask_open_path
from catalog_admin.service.changes import settle_on_connecting
from catalog_admin.service.files import in_code_page, notices
from catalog_admin.service.observing import observed
from catalog_admin.service.opening import Demo, Target, open_target
from catalog_admin.service.session import Session
from catalog_admin.work import Work

Opened = tuple[Session, Analysis, list[str]]  # with what to tell the user once


def first_read(target: Target | Session, work: Work) -> Opened:
    session = target if isinstance(target, Session) else open_target(target, work)
    with ExitStack() as on_failure:
        on_failure.callback(session.close)
        notes = [*settle_on_connecting(session, work), *notices(session)]
        analysis = observed(session, session.read(work), work).worked_out()
        work.check()
        on_failure.pop_all()
    return session, analysis, notes


def way_back_to(target: Target | Session) -> Target | None:
    """Return what opens the same catalog again, if anything does. The demo must not start afresh."""
    if isinstance(target, Session):
        return target.profile
    if isinstance(target, Path):
        return (
            target
            if target.is_absolute()
            else in_code_page(target.absolute(), getattr(target, "encoding", None))
        )
    return Demo() if isinstance(target, Demo) else target


def choose_path(parent: QWidget, chosen: Callable[[Path], object], *, folder: bool) -> None:
    title, types = ("Open a folder of exports", "") if folder else ("Open a catalog", FILE_FILTER)
    ask_open_path(parent, title, chosen, types)
