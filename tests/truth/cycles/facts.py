"""What had truly loaded by a given time, cycle by cycle."""

from collections import defaultdict
from functools import cached_property

from tests.truth.play import play
from tests.truth.story import HOUR


class Facts:
    """A script as played until `now`. A cell is a package's name and a cycle."""

    def __init__(self, script, now, scheduled_until=None, added=()):
        self.script, self.now, self.cycle = script, now, script.cycle_at(now)
        self.story = script.story(now, scheduled_until, added)
        self.procedures = play(self.story)
        self.names = {id: job.name for id, job in self.story.jobs.items()}

    @cached_property
    def rows(self):
        """The rows that the catalog still holds."""
        purge, rows = self.script.purge, self.procedures.rows
        if purge is None or self.now < purge.at:
            return rows
        return [r for r in rows if r.start >= purge.before or (purge.keeps_failures and r.status == "F")]

    @cached_property
    def loads(self):
        """The real loads of each cell, but for those of a run by hand, which nothing owed."""
        loads = defaultdict(list)
        for row in self.procedures.rows:
            if row.loaded and row.launch.cycle is not None and row.launch.reason != "manual":
                loads[self.names[row.package_id], row.launch.cycle].append(row)
        return loads

    def good_loads(self, cycle):
        """Return each owed package's loads in a cycle that began once all batches before its own had one."""
        good, ready = {}, self.script.dues[cycle]
        for names in self.script.owed(cycle):
            for name in names:
                good[name] = [row for row in self.loads[name, cycle] if ready and row.start >= ready]
            ready = max(good[name][0].end for name in names) if all(good[name] for name in names) else None
        return good

    @cached_property
    def undelivered(self):
        """By cell, why it has no good load.

        That is "lost" with no load at all, and "stale" where its input came later. It is "starved" where
        some of its input never came, so that the gap above it says enough.
        """
        found, script = {}, self.script
        excused = () if script.restarted is None else (script.restarted, script.restarted + 1)
        for cycle in range(self.cycle + 1):
            good, has_input = self.good_loads(cycle), True
            for names in script.owed(cycle) if cycle not in excused else ():
                for name in names:
                    if not self.loads[name, cycle]:
                        found[name, cycle] = "lost"
                    elif not good[name]:
                        found[name, cycle] = "stale" if has_input else "starved"
                has_input = has_input and all(self.loads[name, cycle] for name in names)
        return found

    @property
    def is_close_call(self):
        """Whether a flag expires about now, so that no plan can say what a start will do."""
        expired = self.procedures.has_expired
        flags = [rows[-1] for rows in self.procedures.of_package.values() if rows and rows[-1].has_flag]
        return any(expired(row, self.now + HOUR) and not expired(row, self.now - HOUR / 4) for row in flags)

    def made_good_at(self, name, cycle):
        """Return when a package first loaded in a later cycle, or None."""
        later = (rows[0].end for n in range(cycle + 1, self.cycle + 1) if (rows := self.loads[name, n]))
        return next(later, None)
