"""What the user has said about dated snapshots and their missing days."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Backfill:
    snapshot_ids: frozenset[int] = frozenset()  # the packages whose missing days no later load fills
