"""What both reports share: their options, and saving a template as one self-contained HTML page."""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from catalog_admin import __version__
from catalog_admin.domain.expiry.limits import hours_words
from catalog_admin.domain.wording import duration, moment, span
from catalog_admin.errors import UsageError
from catalog_admin.paths import APP_NAME, bundled
from catalog_admin.service.files import caveats, original_database, refuse_to_overwrite_source
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.service.user_data.store import replacing
from catalog_admin.work import Work

if TYPE_CHECKING:
    from jinja2 import Environment

LONGEST_TITLE = 200
LONGEST_NOTE = 4000


@dataclass(frozen=True)
class ReportOptions:
    title: str = ""
    ticket: str = ""
    at: datetime | None = None  # what if nothing ran until then
    before: Path | None = None  # an earlier file of the same catalog
    error_text: bool = False
    note: str = ""  # the sender's own conclusion


def check_request(session: Session, path: Path, options: ReportOptions) -> None:
    """Refuse what cannot be written, before anything is read for it."""
    refuse_to_overwrite_source(session, path)
    if max(len(options.title), len(options.ticket)) > LONGEST_TITLE:
        raise UsageError("The title or ticket is too long.", f"Keep each to {LONGEST_TITLE} characters.")
    if len(options.note) > LONGEST_NOTE:
        raise UsageError("The conclusion is too long.", f"Keep it to {LONGEST_NOTE:,} characters.")


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # Other commands need not wait for it.

    environment = Environment(
        loader=FileSystemLoader(bundled("resources", "report")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for name, words in {"moment": moment, "span": span, "duration": duration, "hours": hours_words}.items():
        environment.filters[name] = lambda value, words=words: "" if value is None else words(value)
    return environment


def save_page(
    template: str, path: Path, session: Session, options: ReportOptions, work: Work, /, **parts: object
) -> None:
    page = (
        _templates()
        .get_template(template)
        .render(
            program=f"{APP_NAME} {__version__}",
            session=session,
            options=options,
            recorded=session.latest(work).catalog,
            caveats=caveats(session),
            database=original_database(session),
            is_server=session.kind == SourceKind.SERVER,
            **parts,
        )
    )
    work.check()
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8", errors="replace", newline="")
