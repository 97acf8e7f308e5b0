"""Seeded catalogs of mostly routine runs, with something awkward here and there."""

from dataclasses import replace
from datetime import datetime, timedelta
from random import Random

from catalog_admin.domain.catalog.rows import Mark, Package, RowCount
from catalog_admin.domain.demo.simulation import Simulation

SHAPES = {  # minutes between starts, starts, and packages in each batch
    "busy": (30, 900, 4),
    "old": (24 * 60, 200, 4),
    "wide": (24 * 60, 25, 30),
}
_TROUBLES = (
    *("fails", "fails", "fails", "rerun", "killed", "by hand", "switched off", "idle", "dropped", "added"),
    *("thin", "slow", "silence", "clock", "shared", "slow skips"),
)


def busy_catalog(shape, seed):
    """Return a catalog of two batches, the second with a batch inside it, and its row counts."""
    minutes, starts, size = SHAPES[shape]
    random = Random(f"{shape}{seed}")
    is_adf = random.random() < 0.3
    packages = [Package(id, "DW", f"P{id}", is_adf=is_adf) for id in range(1, 2 * size + 4)]
    world = Simulation(packages, random.choice([0, 0, 6, 16]), preserve_skips=random.random() < 0.5)
    loads = {1: list(range(4, size + 4)), 2: list(range(size + 4, 2 * size + 4))}
    player = _Player(world, random, {id: random.choice([2, 2, 8, 30, 100]) for id in world.packages})
    at = datetime(2026, random.choice([3, 6]), 15, 1)
    for batch in loads:
        for _ in range(random.randint(0, 4)):
            first = random.choice([random.randrange(starts), starts - random.randint(1, 15)])
            trouble = random.choice(_TROUBLES), random.choice(loads[batch])
            length = random.choice([1, 1, 2, 30, starts]) if trouble[0] != "killed" else 1
            for number in range(0 if trouble[0] == "added" else first, first + length):
                player.troubles[batch, number] = trouble
    for number in range(starts):
        for batch, ids in loads.items():
            begins = at + timedelta(minutes=number * minutes + 12 * (batch - 1), seconds=random.random() * 20)
            player.run_batch(batch, ids, begins, number)
    return player.result(random)


class _Player:
    def __init__(self, world, random, seconds):
        self.world, self.random, self.seconds = world, random, seconds
        self.troubles, self.counts = {}, []
        self.uncounted = {id for id in seconds if random.random() < 0.15}

    def run_batch(self, batch_id, ids, at, number):
        world, (trouble, victim) = self.world, self.troubles.get((batch_id, number), (None, None))
        if trouble == "silence":
            return
        for id in ids:
            world.set_enabled(id, (trouble, victim) != ("switched off", id))
        if trouble == "shared":
            ids = [*ids, 4 if batch_id == 2 else max(world.packages)]
        if trouble in ("dropped", "added"):
            ids = [id for id in ids if id != victim]
        at = self._play(batch_id, ids, at, trouble, victim)
        if trouble == "rerun":
            self._play(batch_id, ids, at + timedelta(minutes=1), None, None)
        if trouble == "by hand":
            self._load(victim, at, None, None)

    def _play(self, batch_id, ids, at, trouble, victim):
        world = self.world
        parents = [world.start(batch_id, at)]
        for place, id in enumerate(ids):
            if batch_id == 2 and place == 2 and world.works(parents[0]):
                parents.append(world.start(3, at, parents[0]))
            if not world.works(parents[-1]):
                break
            at, ending = self._load(id, at, parents[-1], trouble if id == victim else None)
            for parent in reversed(parents) if ending == "failed" else ():
                world.fail(parent, at)
            if ending:
                return at
        for parent in reversed(parents):
            world.finish(parent, at)
        return at

    def _load(self, id, at, parent, trouble):
        world, random = self.world, self.random
        run = world.start(id, at, parent)
        if not world.works(run) or trouble == "idle":
            world.finish(run, at := at + timedelta(seconds=6 if trouble == "slow skips" else 0.3))
            return at, None
        if trouble == "killed":
            return at, "killed"
        took = self.seconds[id] * random.uniform(0.9, 1.1) * (6 if trouble == "slow" else 1)
        at += timedelta(seconds=took)
        if trouble in ("fails", "rerun"):
            world.fail(run, at)
            return at, "failed"
        if id not in self.uncounted:
            self.counts.append(
                RowCount(run, "", "Insert", 5 if trouble == "thin" else random.randint(900, 999))
            )
        world.finish(run, at - timedelta(days=random.choice([0.001, 9]) if trouble == "clock" else 0))
        return at, None

    def result(self, random):
        last = max(run.start for run in self.world.rows.values())
        catalog = self.world.catalog(last + timedelta(minutes=random.choice([3, 3, 3, 200, 3000])))
        if random.random() < 0.3:  # as a catalog from before the expiry
            catalog = replace(catalog, settings=replace(catalog.settings, rows=catalog.settings.rows[1:]))
        if random.random() < 0.3:
            run = random.choice(catalog.runs_of(5) or catalog.executions)
            catalog = replace(catalog, marks=[Mark(1, "S", "O", "V", "7", "6", run.id)])
        return catalog, self.counts
