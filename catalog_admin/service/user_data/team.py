"""Sharing statements, acknowledgements and the journal with a team.

Everything is read from and saved to the data folder, as without a team. `sync` merges that with the other
members' files. Each member has its own keys for its catalogs, which `KnownCatalogs.paired_with` matches.
"""

import threading
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from catalog_admin.domain.comparison.identity import KnownCatalogs
from catalog_admin.errors import AdminError
from catalog_admin.paths import home
from catalog_admin.service.diagnostics import as_error
from catalog_admin.service.user_data import (
    journal,
    known_catalogs,
    mutes,
    preferences,
    team_folder,
    team_journal,
)
from catalog_admin.service.user_data.facts import Fact, who
from catalog_admin.service.user_data.store import Store
from catalog_admin.service.user_data.team_folder import TeamFolder

SHARED = {"statements": preferences.SHARED, "alerts": mutes.SHARED}


@dataclass(frozen=True)
class MemberFile:
    by: str
    known: KnownCatalogs
    facts: Mapping[str, Mapping[str, tuple[Fact, ...]]]  # by the names in `SHARED`, and then by identity
    journal: tuple[dict[str, Any], ...]


@dataclass(frozen=True)
class _Team:
    """The members' files as they bear on the catalogs that are known here."""

    own_id: str
    files: Mapping[str, MemberFile]
    pairs: Mapping[str, Mapping[str, str]]  # by member, the key here of each of its catalogs
    related: Mapping[str, set[str]]  # by member, the keys here of which it knows the catalog or a copy

    def trusts(self, member: str, author: str, key: str) -> bool:
        """Whether to take from a member what an author said of a catalog.

        An old file matches both a server and its restored copy, and must not carry word between them.
        """
        return author in (member, self.own_id) or key not in self.related.get(author, ())


@dataclass
class _Progress:
    merged: object = None  # the files' `_stamps` after the last merge
    fault: AdminError | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)


_progress: dict[Path, _Progress] = {}  # by data folder


def fetch() -> None:
    """Bring the last copy up to date, without merging it."""
    if folder := _folder():
        folder.exchange(_checked)


def share() -> None:
    """Merge the last copy with the data folder, and send whatever is new here."""
    if (folder := _folder()) and _merge_if_changed(folder):
        folder.exchange(_checked)


def sync() -> None:
    """Fetch, merge and send. It raises nothing: `problem` says what went wrong."""
    fetch()
    share()


def is_named() -> bool:
    return _folder() is not None


def has_changes() -> bool:
    """Whether there is a team, and anything has been saved since this program last merged."""
    folder = _folder()
    return folder is not None and _stamps(folder) != _own_progress().merged


def problem() -> AdminError | None:
    """Return why this computer and the team may not know the same."""
    try:
        folder = team_folder.current()
    except AdminError as error:
        return _not_shared(error)
    return (folder.problem or _own_progress().fault) if folder else None


def members() -> dict[str, MemberFile]:
    """Return the last copy of the other members' files, by their IDs."""
    folder = _folder()
    return {id: file for id, file in _files(folder).items() if id != folder.own_id} if folder else {}


def known_elsewhere() -> list[KnownCatalogs]:
    return [file.known for file in members().values()]


def _own_progress() -> _Progress:
    return _progress.setdefault(home(), _Progress())


def _folder() -> TeamFolder | None:
    with suppress(AdminError):  # `problem` names it.
        return team_folder.current()
    return None


def _not_shared(error: AdminError) -> AdminError:
    return AdminError(f"Not all is shared with the team: {error.title}", error.remedy, error.details)


def _stamps(folder: TeamFolder) -> list[object]:
    """Return what changes whenever a file that bears on the merge is replaced."""
    own = (known_catalogs.STORE.store, journal.STORE, *(each.store for each in SHARED.values()))
    stamps: list[object] = [folder.path]
    for store in (*own, *folder.copies().values()):
        with suppress(OSError):
            status = store.path.stat()
            stamps.append((store.path.name, status.st_ino, status.st_mtime_ns, status.st_size))
    return stamps


def _merge_if_changed(folder: TeamFolder) -> bool:
    """Return whether the own file has changed."""
    progress, is_changed = _own_progress(), False
    with progress.lock:
        # A merge that wrote is followed by another, since something may have been saved during it.
        for _ in range(3):
            if (stamps := _stamps(folder)) == progress.merged:
                break
            progress.merged, progress.fault = stamps, None
            try:
                with folder.own_file() as own:
                    before = dict(own)
                    own.update(msgspec.json.decode(msgspec.json.encode(_merged(folder))))
                is_changed |= own != before
            except Exception as failure:  # Not even a bug here may stop a check or an alert.
                progress.merged, progress.fault = None, _not_shared(as_error(failure))
                break
    return is_changed


def _merged(folder: TeamFolder) -> MemberFile:
    """Merge the others' files into the data folder, and return the own file."""
    known, files = known_catalogs.load(), _files(folder)
    pairs = {id: known.paired_with(file.known, known.catalogs) for id, file in files.items()}
    related = {id: {*pairs[id].values(), *known.sharing_runs_with(file.known)} for id, file in files.items()}
    team = _Team(folder.own_id, files, pairs, related)
    facts = {name: each.merge(_arriving(team, known, name), team.own_id) for name, each in SHARED.items()}
    offers = {id: (file.journal, pairs[id]) for id, file in files.items()}
    entries = team_journal.merge(offers, team.own_id, team.trusts)
    return MemberFile(who(), known.without_places(), facts, tuple(entries))


def _arriving(team: _Team, known: KnownCatalogs, name: str) -> dict[str, list[Fact]]:
    """Return the members' facts for each identity that is known here."""
    found: dict[str, list[Fact]] = {known.identity(key): [] for key in known.catalogs}
    for id, file in team.files.items():
        if id == team.own_id and SHARED[name].has_merged():  # It only brings back a file that was moved away.
            continue
        for theirs, key in team.pairs[id].items():
            facts = file.facts.get(name, {}).get(file.known.identity(theirs), ())
            found[known.identity(key)] += (fact for fact in facts if team.trusts(id, fact.author, key))
    return found


def _files(folder: TeamFolder) -> dict[str, MemberFile]:
    files = {}
    for id, store in folder.copies().items():
        with suppress(AdminError):  # The next exchange replaces a damaged copy.
            files[id] = store.validated(store.read(), MemberFile)
    return files


def _checked(store: Store, content: dict[str, Any]) -> None:
    file = store.validated(content, MemberFile)
    try:
        journal.parse({"entries": list(file.journal)})
        for name, shared in SHARED.items():
            for facts in file.facts.get(name, {}).values():
                shared.check(facts)
    except AdminError as error:
        raise store.damaged(error.details) from None
