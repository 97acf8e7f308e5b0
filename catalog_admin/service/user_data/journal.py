"""The changes made to catalogs. An entry is written before its change, and completed after."""

import platform
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Protocol

import msgspec
from filelock import FileLock, Timeout

from catalog_admin.domain.changes.model import COLUMNS, ENABLED, END, Change, Edit, Table, Value, Values
from catalog_admin.domain.changes.withholding import without_private_values
from catalog_admin.domain.ledger.set_back import Reloading
from catalog_admin.domain.wording import moment
from catalog_admin.errors import AdminError
from catalog_admin.service.csv_text import to_csv
from catalog_admin.service.user_data.facts import user_name
from catalog_admin.service.user_data.repeats import without_repeats
from catalog_admin.service.user_data.store import Store

STORE = Store(
    "journal.json", version=3
)  # 2 added the outcomes of scripts, and 3 those of others and the observed
_CSV_HEADER = (
    "entry time workstation_time user workstation login server database environment reason title undoes "
    "outcome note table key name column old new"
)


class ChangeOutcome(StrEnum):
    PENDING = "pending"  # under way, or the program died
    APPLIED = "applied"
    REFUSED = "refused"  # the rows were not as previewed
    FAILED = "failed"  # nothing was changed
    UNKNOWN = "unknown"  # the commit got no answer
    UNCLEAR = "unclear"  # and the rows had moved on before they could be read
    SCRIPTED = "scripted"  # handed out as a script
    SCRIPT_RUN = "script_run"  # and its rows were later found to hold its values
    OBSERVED = "observed"  # made outside this program


OUTCOME_WORDS = {
    ChangeOutcome.PENDING: "Not finished",
    ChangeOutcome.APPLIED: "Applied",
    ChangeOutcome.REFUSED: "Refused",
    ChangeOutcome.FAILED: "Not applied",
    ChangeOutcome.UNKNOWN: "Unknown",
    ChangeOutcome.UNCLEAR: "Not confirmed",
    ChangeOutcome.SCRIPTED: "Script handed out",
    ChangeOutcome.SCRIPT_RUN: "Script was run",
    ChangeOutcome.OBSERVED: "Observed",
}


@dataclass(frozen=True)
class _Heading:
    number: int
    time: datetime  # on the workstation's clock, with its offset
    catalog_time: datetime  # of the preview
    user: str
    workstation: str
    login: str
    identity: str  # the `journal_key` of its session
    server: str
    database: str
    environment: str
    reason: str
    outcome: ChangeOutcome
    note: str
    token: str  # names the lock that is held while the change is under way


@dataclass(frozen=True)
class Seen:
    """The last look that did not show an observed change. `catalog_time` is that of the first that did."""

    since: datetime  # on the catalog's clock
    since_here: Annotated[datetime, msgspec.Meta(tz=True)]  # on the workstation's


class Journalled(Protocol):
    """What an entry records of the session that makes it."""

    @property
    def journal_key(self) -> str: ...
    @property
    def server(self) -> str: ...
    @property
    def database(self) -> str: ...
    @property
    def label(self) -> str: ...


@dataclass(frozen=True)
class Entry(_Heading):
    change: Change
    author: str = ""  # the ID of another member of the team, or empty if it was written here
    seen: Seen | None = None  # of an observed change

    @property
    def unsettled(self) -> bool:
        return self.outcome in (ChangeOutcome.PENDING, ChangeOutcome.UNKNOWN)

    @property
    def is_script(self) -> bool:
        return self.outcome in (ChangeOutcome.SCRIPTED, ChangeOutcome.SCRIPT_RUN)

    @property
    def took_effect(self) -> bool:
        return self.outcome in (ChangeOutcome.APPLIED, ChangeOutcome.SCRIPT_RUN)

    @property
    def changed_rows(self) -> bool:
        """Whether the catalog was changed, through this program or otherwise."""
        return self.took_effect or self.seen is not None

    @property
    def may_have_changed_rows(self) -> bool:
        return self.outcome not in (ChangeOutcome.REFUSED, ChangeOutcome.FAILED, ChangeOutcome.SCRIPTED)

    @property
    def when(self) -> str:
        return moment(self.time, seconds=True)

    @property
    def who(self) -> str:
        if self.seen:
            return "Not known"
        return f"{self.user} on {self.workstation}" + (f", as {self.login}" if self.login else "")

    @property
    def outcome_sentence(self) -> str:
        words = OUTCOME_WORDS[self.outcome].lower()
        return f"Change {self.number} ({self.change.title}): {words}. {self.note}".rstrip()


class _StoredEdit(msgspec.Struct):
    table: Table
    key: int | tuple[str, str]
    name: str
    old: dict[str, str | bool | None]
    new: dict[str, str | bool | None]
    package_id: int | None = None


class _StoredChange(msgspec.Struct):
    title: str
    edits: list[_StoredEdit]  # none in a script that starts a job
    latest: dict[int, int]
    highest_id: int
    undoes: int | None
    reloads: tuple[Reloading, ...] = ()


class _JournalFile(msgspec.Struct):
    entries: list[dict[str, Any]] = []


def load(identity: str | None = None) -> list[Entry]:
    """Return a catalog's entries, oldest first. Without an identity, return those of every catalog."""
    entries = [entry for entry in parse(STORE.read()) if identity in (None, entry.identity)]
    if any(entry.author for entry in entries):  # Theirs are numbered as they arrive.
        entries.sort(key=lambda entry: entry.time.timestamp())
    return without_repeats(entries)


def key_for(key: str, is_server: bool) -> str:
    """Return the identity of a catalog's entries. An old file must not settle a change to its server."""
    prefix = "server:" if is_server else "catalog:"
    return key if key.startswith(prefix) else prefix + key


def undone_by(entries: list[Entry]) -> dict[int, int]:
    """Map the number of each undone entry to the number of the latest entry that undid it."""
    return {e.change.undoes: e.number for e in entries if e.change.undoes and e.took_effect}


@contextmanager
def recording(
    session: Journalled,
    change: Change,
    previewed: datetime,
    login: str,
    reason: str,
    outcome: ChangeOutcome = ChangeOutcome.PENDING,
) -> Iterator[Entry]:
    """Write an entry, by default a pending one. While inside, no copy of the program settles it."""
    with ExitStack() as held:
        with STORE.edit() as content:
            entry = replace(
                _new_entry(parse(content), session, change, previewed, outcome), login=login, reason=reason
            )
            held.enter_context(_holding(entry.token))
            content.setdefault("entries", []).append(_stored(entry))
        yield entry


def note_observed(session: Journalled, change: Change, at: datetime, seen: Seen, note: str) -> None:
    """Add what of a change made outside the program is not in the journal yet."""
    with STORE.edit() as content:
        entries = parse(content)
        entry = _new_entry(entries, session, change, at, ChangeOutcome.OBSERVED)
        entry = replace(entry, user="", note=note, seen=seen)
        entries.sort(key=lambda each: each.time.timestamp())
        if (last := without_repeats([*entries, entry])[-1]).token == entry.token:
            content.setdefault("entries", []).append(_stored(last))


def without_private(entry: Entry) -> Entry:
    """Return an entry without the values that can be customer data or passwords. Its note can quote them."""
    change = without_private_values(entry.change)
    return entry if change == entry.change else replace(entry, change=change, note="")


def complete(entry: Entry, outcome: ChangeOutcome, note: str = "") -> Entry:
    """Record an entry's outcome and return the entry. A final outcome is never replaced."""
    done = replace(entry, outcome=outcome, note=note)
    with STORE.edit() as content:
        for at, saved in enumerate(parse(content)):
            if saved.token == entry.token:
                if not saved.unsettled and saved.outcome != ChangeOutcome.SCRIPTED:
                    return saved
                content["entries"][at] |= {"outcome": outcome, "note": note}
    return done


def move(old: str, new: str) -> None:
    """File one key's entries under another."""
    if load(old):
        with STORE.edit() as content:
            for entry, stored in zip(parse(content), content["entries"], strict=True):
                if entry.identity == old:
                    stored["identity"] = new


def is_under_way(entry: Entry) -> bool:
    """Whether a running program holds the entry's lock, or may: a teammate's cannot be seen from here."""
    try:
        with _holding(entry.token):  # The system frees that of a dead program.
            return bool(entry.author)
    except AdminError:
        return True


def edit_data(edit: Edit) -> dict[str, Any]:
    """Return an edit as the journal file and the JSON of commands hold it."""

    def plain(values: Values) -> dict[str, Value]:
        return {column: v.isoformat() if isinstance(v, datetime) else v for column, v in values.items()}

    return {
        "table": edit.table,
        "key": edit.key,
        "name": edit.name,
        "package_id": edit.package_id,
        "old": plain(edit.old),
        "new": plain(edit.new),
    }


def summary_data(entry: Entry) -> dict[str, Any]:
    names = ("user", "workstation", "login", "server", "database", "environment", "reason")
    return {
        "entry": entry.number,
        "time": entry.catalog_time,
        "workstation_time": entry.time,
        **{name: getattr(entry, name) for name in names},
        "title": entry.change.title,
        "undoes": entry.change.undoes,
        "outcome": entry.outcome,
        "note": entry.note,
    }


def as_csv(entries: list[Entry]) -> str:
    """Return the entries as CSV, with one line for each value that was written."""
    lines: list[Sequence[object]] = [_CSV_HEADER.split()]
    for entry in entries:
        summary = list(summary_data(entry).values())
        lines += [] if entry.change.edits else [summary]
        for edit in entry.change.edits:
            key = "/".join(edit.key) if isinstance(edit.key, tuple) else edit.key
            for column in edit.written:
                values = ("NULL" if side[column] is None else side[column] for side in (edit.old, edit.new))
                lines.append([*summary, edit.table, key, edit.name, column, *values])
    return to_csv(lines)


@contextmanager
def _holding(token: str) -> Iterator[None]:
    path = STORE.path.with_name(f"change-{token}.lock")
    try:
        lock = FileLock(path).acquire(timeout=0)
    except (Timeout, OSError) as failure:
        raise AdminError(f'"{path}" could not be locked.', "Check its folder.", str(failure)) from None
    try:
        with lock:
            yield
    finally:
        with suppress(OSError):
            path.unlink(missing_ok=True)


def _new_entry(
    entries: list[Entry], session: Journalled, change: Change, at: datetime, outcome: ChangeOutcome
) -> Entry:
    return Entry(
        number=max((entry.number for entry in entries), default=0) + 1,
        time=datetime.now().astimezone().replace(microsecond=0),
        catalog_time=at.replace(microsecond=0),
        user=user_name(),
        workstation=platform.node(),
        login="",
        identity=session.journal_key,
        server=session.server,
        database=session.database,
        environment=session.label,
        reason="",
        outcome=outcome,
        note="",
        token=uuid.uuid4().hex,
        change=change,
    )


def _stored(entry: Entry) -> dict[str, Any]:
    change = entry.change
    return {field.name: getattr(entry, field.name) for field in fields(entry)} | {
        "time": entry.time.isoformat(),
        "catalog_time": entry.catalog_time.isoformat(),
        "seen": msgspec.to_builtins(entry.seen),
        "change": {
            "title": change.title,
            "undoes": change.undoes,
            "highest_id": change.highest_id,
            "latest": dict(change.latest),
            "edits": list(map(edit_data, change.edits)),
            **({"reloads": msgspec.to_builtins(change.reloads)} if change.reloads else {}),
        },
    }


def parse(content: dict[str, Any]) -> list[Entry]:
    try:
        return list(map(_entry, STORE.validated(content, _JournalFile).entries))
    except ValueError as failure:
        raise STORE.damaged(repr(failure)) from None


def _entry(saved: dict[str, Any]) -> Entry:
    stored = STORE.validated(saved.get("change"), _StoredChange)
    edits = tuple(map(_edit, stored.edits))
    change = Change(stored.title, edits, stored.latest, stored.highest_id, stored.undoes, stored.reloads)
    author = STORE.validated(saved.get("author", ""), str)
    seen = STORE.validated(saved["seen"], Seen) if saved.get("seen") else None
    entry = Entry(**vars(STORE.validated(saved, _Heading)), change=change, author=author, seen=seen)
    _require(bool(edits) or entry.outcome == ChangeOutcome.SCRIPTED)
    _require(set(change.latest) == {edit.package_id for edit in edits} - {None} and entry.token.isalnum())
    _require(all(each.package_id in change.latest and not each.since.tzinfo for each in change.reloads))
    return entry


def _edit(saved: _StoredEdit) -> Edit:
    """Parse a stored edit, strictly, because an undo writes these values to the catalog."""
    table = saved.table
    old, new = ({c: _value(c, value) for c, value in side.items()} for side in (saved.old, saved.new))
    _require(old != new and old.keys() == new.keys())
    _require({*COLUMNS[table]} - {END} <= old.keys() <= {*COLUMNS[table]})
    _require(isinstance(saved.key, tuple) == (table == Table.SETTINGS))
    _require(table == Table.MARKS or (saved.package_id is None) == (table == Table.SETTINGS))
    return Edit(table, saved.key, saved.name, old, new, saved.package_id)


def _value(column: str, saved: Any) -> Value:
    _require(saved is None or isinstance(saved, bool if column == ENABLED else str))
    return datetime.fromisoformat(saved) if column == END and saved is not None else saved


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError("An entry is not as the program writes it.")
