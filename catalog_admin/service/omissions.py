"""What an open catalog holds, or once held, that no answer will show."""

from sqlalchemy import func, select

from catalog_admin.db import tables
from catalog_admin.service.following import with_retries
from catalog_admin.service.session import Session, SourceKind
from catalog_admin.work import Work

SQLCMD_WIDTH = 256  # at which it cuts (MAX) text, unless given -y


def omissions(session: Session, work: Work) -> list[str]:
    """Return a sentence on each thing that is left out."""
    found = with_retries(work, lambda: session.source.omissions(work))
    if session.kind != SourceKind.SERVER:  # Connecting has done so.
        session.source.detect(work)
    found[:0] = [loads.words for loads in session.unread_loads(work)]
    if session.kind == SourceKind.EXPORT and _longest_message(session, work) == SQLCMD_WIDTH:
        found.append(
            f"The longest error messages have exactly {SQLCMD_WIDTH} characters, so sqlcmd or SSMS "
            "has probably cut them. The capture script keeps more."
        )
    return found


def _longest_message(session: Session, work: Work) -> int | None:
    if not session.source.layout.has(tables.error):
        return None
    with session.source.connect(work) as connection:
        longest: int | None = connection.scalar(
            select(func.max(func.length(tables.error.c.ErrorDescription)))
        )
    return longest
