"""The catalogs that have come as files, so that what the user typed follows each whatever its path."""

import hashlib
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import msgspec

from catalog_admin.domain.comparison.landmarks import Landmarks, Likeness
from catalog_admin.errors import AdminError
from catalog_admin.service.user_data.records import RecordStore


@dataclass(frozen=True)
class _KnownFile:
    catalogs: Mapping[str, Landmarks] = field(default_factory=dict)  # by identity


_STORE = RecordStore("known-catalogs.json", 1, _KnownFile)


def identify(read: Callable[[Collection[int]], Landmarks]) -> str:
    """Return the identity of a file's catalog, and remember it. `read` looks for the runs with these IDs."""
    known = _STORE.load().catalogs
    own, wider = read(()), read({id for landmarks in known.values() for id in landmarks.runs})
    likeness = {identity: landmarks.likeness(wider) for identity, landmarks in known.items()}
    best = max([Likeness.SAME_PACKAGES, *likeness.values()])
    matches = [identity for identity in known if likeness[identity] == best]
    # Packages alone cannot choose between two catalogs of one project, such as test and production.
    if matches and (best == Likeness.SAME_RUNS or len(matches) == 1):
        identity = max(matches, key=lambda each: max(known[each].runs.keys() & wider.runs.keys(), default=0))
        own = known[identity].joined_with(own)
    else:
        digest = hashlib.sha256(msgspec.json.encode(own)).hexdigest()
        identity = f"catalog:{digest[:16]}"
    if known.get(identity) != own:
        with suppress(AdminError):  # A file opens even where nothing can be saved.
            _STORE.update(lambda file: _KnownFile({**file.catalogs, identity: own}))
    return identity
