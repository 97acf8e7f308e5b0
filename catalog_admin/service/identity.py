"""Taking a source for a known catalog, telling the user which, and correcting it."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from catalog_admin.db.files.landmarks import read_landmarks
from catalog_admin.db.files.local import CopyInfo
from catalog_admin.domain.alerts.muting import Mutes
from catalog_admin.domain.comparison.identity import KnownCatalogs, Sighting
from catalog_admin.domain.comparison.landmarks import Landmarks
from catalog_admin.domain.preferences import Preferences
from catalog_admin.errors import AdminError
from catalog_admin.service.session import Session
from catalog_admin.service.user_data import journal, known_catalogs, mutes, preferences, team
from catalog_admin.work import Work

_HOW = "File > Which catalog is this, or the identity command"


@dataclass(frozen=True)
class TakenFor:
    identity: str
    team_id: str  # the same for everyone in a team
    name: str
    places: list[str]
    copy_of: str  # an identity, like `likely`, or empty
    likely: str
    is_linked: bool
    can_separate: bool
    others: dict[str, str]  # the names of the other known catalogs, by identity

    @property
    def sentences(self) -> list[str]:
        reason = ", because you linked them" if self.is_linked else ""
        found = [f'This is taken for the catalog first seen at "{self.name}"{reason}.']
        if self.copy_of in self.others:
            found.append(f'It began as a copy of "{self.others[self.copy_of]}".')
        if self.likely in self.others:
            found.append(f'It looks like "{self.others[self.likely]}", but they have no run in common.')
        return found


def identify(
    session: Session, read: Callable[[Collection[int]], Landmarks], place: str, instance: str = ""
) -> None:
    """Give a new session its catalog's identity. `read` looks for the runs with these IDs.

    The session comes with the identity that its path or address alone gives it. What an earlier release
    stored under that moves to the catalog.
    """
    known, former = known_catalogs.load(), session.identity
    had_own = _has_statements(former)
    team.fetch()
    source = Sighting(read(_run_ids([known, *team.known_elsewhere()])), place, instance)
    key, after = known_catalogs.save_if_possible(
        known, lambda now: now.recognise(source, former if instance else "")
    )
    _become(session, source, key, after)
    about = after.about(key)
    if key not in known.catalogs and about.copy_of and not had_own and _has_statements(about.copy_of):
        session.remarks.append(
            f'This catalog and "{after.name(about.copy_of)}" share their earlier runs, so one is a copy. '
            "This one starts with the same figures and statements, and with no silence or acknowledgement. "
            f"If they are one catalog, link them with {_HOW}."
        )
    if former not in after.catalogs:  # or else it is a catalog's own key
        if instance:
            with suppress(AdminError):  # If it cannot be saved, the next opening tries.
                preferences.move(former, session.identity, overrules=about.home == place)
                mutes.move(former, session.identity)
                journal.move(former, session.journal_key)
        else:
            take_over(session, former, "path")
    team.share()
    session.catch_up = partial(_catch_up, session)
    if about.resembles and _has_statements(about.resembles) and not _has_statements(session.identity):
        session.remarks.append(
            f'This looks like "{after.name(about.resembles)}", but they have no run in common, so nothing '
            f"that you stated there applies here. Say whether they are one catalog with {_HOW}."
        )


def _catch_up(session: Session, work: Work) -> None:
    """Follow what has been linked, separated or shared since a session was opened."""
    team.fetch()
    with suppress(AdminError):  # If the known catalogs cannot be read now, it stays what it was.
        source, key, known = _sighting(session), session.key, known_catalogs.load()
        others = team.known_elsewhere()
        seen = [known.catalogs[key]] if key in known.catalogs else []
        seen += (each.catalogs[theirs] for each in others for theirs in known.paired_with(each, [key]))
        # Runs that were seen elsewhere may be those of a copy, which only the server itself can show.
        has_news = source.instance and any(each.highest_id > source.landmarks.highest_id for each in seen)
        if has_news:
            ids = {id for each in seen for id in each.runs}
            landmarks = read_landmarks(session.source, CopyInfo(session.database), work, ids)
            source = replace(source, landmarks=landmarks)
        if has_news or (source.instance and source.place not in known.about(key).places):
            key, known = known_catalogs.save_if_possible(
                known, lambda now: now.recognise(source, session.key)
            )
        _become(session, source, key, known)
    team.share()


def _run_ids(known: Iterable[KnownCatalogs]) -> set[int]:
    return {id for each in known for catalog in each.catalogs.values() for id in catalog.runs}


def _team_id(known: KnownCatalogs, identity: str) -> str:
    """Return the least of the identities that the members of the team have for a catalog."""
    own = [key for key in known.catalogs if known.identity(key) == identity]
    theirs = (each.identity(key) for each in team.known_elsewhere() for key in known.paired_with(each, own))
    return min([identity, *theirs])


def take_over(session: Session, former: str, kind: str) -> None:
    """Move the figures that an earlier release kept under a key that several catalogs may have shared."""
    with suppress(AdminError):  # If it cannot be saved, the next opening tries.
        if preferences.move(former, session.identity):
            session.remarks.append(
                f"What you had typed for this {kind} now belongs to this catalog. "
                f"If another client's catalog had the same {kind} then, check the typed figures."
            )


def note_snapshot(session: Session, landmarks: Landmarks, place: str) -> None:
    """Remember that a file was saved from this session, so that it is not taken for a copy's."""
    if session.sighting:
        key, file = session.key, Sighting(landmarks, place)
        known_catalogs.save(lambda known: (key, known.with_sighting(key, file)))


def taken_for(session: Session) -> TakenFor:
    source, known, identity = _sighting(session), known_catalogs.load(), session.identity
    about = known.about(session.key)
    own = [key for key in known.catalogs if known.identity(key) == identity]
    return TakenFor(
        identity,
        _team_id(known, identity),
        known.name(identity) if own else source.place,
        sorted({source.place, *(place for key in own for place in known.about(key).places)}),
        known.identity(about.copy_of),
        known.identity(about.resembles),
        bool(about.same_as),
        bool(own) and known.can_separate(session.key, source.place),
        {key: known.name(key) for key in known.catalogs if known.identity(key) == key != identity},
    )


def link(session: Session, wanted: str) -> None:
    """Take the session for another known catalog, given by its identity or name, and join what was stated."""
    others, known = taken_for(session).others, known_catalogs.load()
    named = [key for key, name in others.items() if wanted in (name, _team_id(known, key))]
    found = [wanted] if wanted in others else named
    if len(found) != 1:
        raise AdminError(
            f'"{wanted}" does not name one other known catalog.',
            "The identity command lists them. Give the ID of one.",
        )
    source, key, (other,) = _sighting(session), session.key, found
    preferences.copy(session.identity, other)
    mutes.copy(session.identity, other)
    _become(session, source, *known_catalogs.save(lambda known: (key, known.linked(key, other))))


def separate(session: Session) -> None:
    """Take the session for a catalog of its own. That also undoes a link, or turns down a likely match."""
    source, key = _sighting(session), session.key
    _become(session, source, *known_catalogs.save(lambda known: known.separated(key, source)))


def _sighting(session: Session) -> Sighting:
    if session.sighting is None:
        raise AdminError(
            "The demo and practice copies are never taken for another catalog.",
            "Open a server, a snapshot, a capture or exports.",
        )
    return session.sighting


def _become(session: Session, source: Sighting, key: str, known: KnownCatalogs) -> None:
    session.sighting, session.key, session.identity = source, key, known.identity(key)


def _has_statements(identity: str) -> bool:
    with suppress(AdminError):  # Whatever needs a damaged file names it.
        return preferences.load(identity) != Preferences() or mutes.load(identity) != Mutes()
    return False
