"""Merging the journals of a team. An entry is known by its token, and each data folder numbers them anew."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from catalog_admin.service.user_data import journal
from catalog_admin.service.user_data.journal import ChangeOutcome, Entry

_UNMATCHED = "team"  # the identity of an entry whose catalog has not been opened here
_OPEN = (ChangeOutcome.PENDING, ChangeOutcome.UNKNOWN, ChangeOutcome.SCRIPTED)  # in the order they are left

Offer = tuple[Sequence[dict[str, Any]], Mapping[str, str]]  # a member's entries, and its catalogs' keys here


def merge(
    offers: Mapping[str, Offer], own_id: str, trusts: Callable[[str, str, str], bool]
) -> list[dict[str, Any]]:
    """Add the members' entries and outcomes to the journal, and return the entries to share."""
    with journal.STORE.edit() as content:
        journal.parse(content)
        entries = content.setdefault("entries", [])
        for member, offer in offers.items():
            _take_in(entries, member, offer, own_id, trusts)
        parsed = journal.parse(content)
    return [
        _for_others(entry, stored) | {"author": entry.author or own_id}
        for entry, stored in zip(parsed, entries, strict=True)
        if entry.identity.startswith(("server:", "catalog:", _UNMATCHED))  # not the demo or a practice copy
    ]


def _take_in(
    entries: list[dict[str, Any]],
    member: str,
    offer: Offer,
    own_id: str,
    trusts: Callable[[str, str, str], bool],
) -> None:
    """Add one member's new entries to `entries`, and bring the known ones up to date."""
    offered, pairs = offer
    by_token = {entry["token"]: entry for entry in entries}
    last = max((entry["number"] for entry in entries), default=0)
    numbers: dict[int, int] = {}
    keys = {
        journal.key_for(theirs, is_server): (key, journal.key_for(key, is_server))
        for theirs, key in pairs.items()
        for is_server in (True, False)
    }
    for entry in offered:
        if entry["token"] not in by_token:
            last += 1
            author = "" if entry.get("author") == own_id else entry.get("author", member)
            change = _renumbered(entry["change"], numbers)
            new = entry | {"number": last, "identity": _UNMATCHED, "author": author, "change": change}
            entries.append(by_token.setdefault(entry["token"], new))
        own = by_token[entry["token"]]
        numbers[entry["number"]] = own["number"]
        if own["identity"] == _UNMATCHED and entry["identity"] in keys:
            key, identity = keys[entry["identity"]]
            if trusts(member, entry.get("author", member), key):
                own["identity"] = identity
        if _progress(entry) > _progress(own):
            own |= {"outcome": entry["outcome"], "note": entry["note"]}


def _progress(entry: dict[str, Any]) -> int:
    return _OPEN.index(entry["outcome"]) if entry["outcome"] in _OPEN else len(_OPEN)


def _for_others(entry: Entry, stored: dict[str, Any]) -> dict[str, Any]:
    """Return an entry without the values that can be customer data or passwords."""
    change = journal.without_private(entry).change
    if change == entry.change:
        return stored
    shown = {"title": change.title, "edits": list(map(journal.edit_data, change.edits))}
    return stored | {"note": "", "change": stored["change"] | shown}


def _renumbered(change: dict[str, Any], numbers: Mapping[int, int]) -> dict[str, Any]:
    """Return a change that names the entry that it undoes by the number that it has here."""
    if (theirs := change["undoes"]) not in numbers:
        return change | {"undoes": None}
    title = change["title"].replace(f" {theirs}:", f" {numbers[theirs]}:", 1)
    return change | {"undoes": numbers[theirs], "title": title}
