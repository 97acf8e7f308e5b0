"""Events that lose nothing. Each changes a script, and returns whether it found room to happen.

`free` holds the cycles before the onset in which nothing has happened yet.
"""

from dataclasses import replace

from tests.truth.cycles.script import Look, Purge
from tests.truth.cycles.ways import MINUTE
from tests.truth.story import DAY, HOUR, Launch


def _take(script, free, before_onset=1, earliest=2, also=()):
    """Return a free cycle, often a recent one, or None. `also` are the offsets of others that it needs."""
    fits = [
        cycle
        for cycle in sorted(free)
        if earliest <= cycle <= script.onset - before_onset and all(cycle + n in free for n in also)
    ]
    if not fits:
        return None
    cycle = script.random.choice(fits[-3:] if script.random.random() < 0.5 else fits)
    free -= {cycle, *(cycle + n for n in also)}
    return cycle


def moved_time(script, free):
    if script.way == "on_events" or (cycle := _take(script, free, 3, 3, also=(-1, 1))) is None:
        return False
    most = DAY if script.way == "weekly" else min(script.shortest_gap / 7, 3 * HOUR)
    shift = most if most == DAY and script.random.random() < 0.4 else min(most, 3 * HOUR)
    if shift != DAY:
        shift = round(shift * script.random.uniform(0.5, 1) / (5 * MINUTE)) * 5 * MINUTE
    shift *= script.random.choice([-1, 1])
    script.dues[cycle:] = [due + shift for due in script.dues[cycle:]]
    script.unsettled |= {cycle - 1, cycle, cycle + 1}  # A later start looks missed until it has come.
    script.note(cycle, f"the start is moved by {shift / HOUR:+.2f} h")
    return True


def new_package(script, free):
    if (cycle := _take(script, free, 3 if script.harm else 1)) is None:
        return False
    number = script.random.randrange(len(script.steps))
    step = script.steps[number]
    leaf = script.leaf(f"{step.job.name}_New", step.job.leaves()[0].seconds)
    script.steps[number] = replace(step, job=replace(step.job, lanes=((*step.job.lanes[0], leaf),)))
    script.newcomer, script.newcomer_from = leaf.name, cycle
    script.note(cycle, f"{leaf.name} is added")
    return True


def redeploy(script, free):
    """Give everything new IDs. A job that starts on events has no slot to show that it is the same."""
    if script.way == "on_events":
        return False
    if (cycle := _take(script, free, 4 if script.harm else 1, 4, also=(-1,))) is None:
        return False
    script.successors = [replace(step, job=script.renumbered(step.job)) for step in script.steps]
    script.successors_from = cycle
    script.note(cycle, "all is redeployed, with the same names and new IDs")
    return True


def go_live_load(script, free):
    random = script.random
    usual = sum(job.seconds for job in script.steps[0].job.leaves() if job.name != script.newcomer)
    stretch = random.uniform(24, 30) * 3600 / usual
    at = script.dues[0] - script.length(stretch) - min(script.shortest_gap, 4 * DAY) * random.uniform(0, 0.4)
    launch = script.launch(-1, at, reason="manual", stretch=stretch)
    script.extras.append(launch)
    script.note(-1, "a go-live load of over a day is started by hand")
    return True


def _fail_and_rerun(script, cycle, at):
    step = script.random.randrange(len(script.steps))
    name, lasts = script.pick_package(step), script.blank.expires_after
    if lasts and at + script.length() + 2 * HOUR > script.dues[cycle] + lasts:
        name = script.owed(cycle)[step][
            0
        ]  # Had anything finished, its flag would expire and it would repeat.
    script.instead[cycle] = [
        script.launch(cycle, fault=script.fault(cycle, "fail", name)),
        script.launch(cycle, at, first=step, reason="rerun"),
    ]
    script.busy_until[cycle] = at + script.length()
    share = (at - script.dues[cycle]) / script.interval(cycle)
    script.note(cycle, f"{name} fails, and the job is rerun from there after {share:.0%} of the interval")
    return True


def prompt_rerun(script, free):
    if (cycle := _take(script, free)) is None:
        return False
    wait = min(script.shortest_gap / 12, 2 * HOUR) * script.random.uniform(0.2, 1)
    return _fail_and_rerun(script, cycle, script.ends(cycle) + wait)


def late_rerun(script, free):
    """Rerun about half-way to the next start. On events, that would be just another event."""
    if script.way == "on_events" or (cycle := _take(script, free)) is None:
        return False
    at = script.dues[cycle] + script.interval(cycle) * script.random.uniform(0.35, 0.55)
    return _fail_and_rerun(script, cycle, at)


def last_minute_rerun(script, free):
    """Rerun so late that it could be an early start, until the next one has come."""
    if script.way == "on_events" or (cycle := _take(script, free, 2, 3, also=(1,))) is None:
        return False
    at = script.dues[cycle] + script.interval(cycle) * script.random.uniform(0.72, 0.8)
    _fail_and_rerun(script, cycle, at)
    script.unsettled.add(cycle)
    if cycle > script.onset / 2 and not script.restarts_itself:
        script.looks.append(Look(script.ends(cycle), "doubt", follows_plan=True))
    return True


def retries(script, free):
    if (cycle := _take(script, free)) is None:
        return False
    name, tries = script.pick_package(), script.random.choice([1, 2])
    fault = script.fault(cycle, "fail", name)
    script.instead[cycle] = [script.launch(cycle, fault=fault, retries=tries)]
    script.busy_until[cycle] = script.ends(cycle) + tries * (script.length(script.stretches[cycle]) / 2)
    script.busy_until[cycle] += tries * 3 * MINUTE
    script.note(cycle, f"{name} fails {tries} time(s), and the job's own retry succeeds")
    return True


def restart_by_next_start(script, free):
    """Leave a failure to the next start, which in office hours is near enough to be its restart."""
    if script.way != "office_hours" or (cycle := _take(script, free, 3, also=(1, 2))) is None:
        return False
    if script.blank.expires_after and script.interval(cycle) > script.shortest_gap * 2:
        return False  # Overnight the flags might expire, and whether that is a repeat is a matter of taste.
    name = script.pick_package(len(script.steps) - 1)
    script.instead[cycle] = [script.launch(cycle, fault=script.fault(cycle, "fail", name))]
    script.instead[cycle + 1] = [script.launch(cycle + 1)]
    script.restarted = cycle
    script.unsettled |= {cycle, cycle + 1}
    script.note(cycle, f"{name} fails, and the next start is its restart")
    return True


def manual_run(script, free):
    """Start the job, a batch or a package by hand, half-way between two good runs."""
    if (cycle := _take(script, free, 2 if script.harm else 1)) is None:
        return False
    random = script.random
    at = script.dues[cycle] + script.interval(cycle) * random.uniform(0.42, 0.55)
    # On events, one batch of a chain on its own would be an event that lost the others.
    what = random.choice(["job", "package"] if script.way == "on_events" else ["job", "batch", "package"])
    if what == "package":
        launch = Launch(at, script.job(cycle, script.pick_package()).id, "manual")
    else:
        step = random.randrange(len(script.steps))
        steps = {"first": step, "last": step} if what == "batch" else {}
        launch = script.launch(cycle, at, reason="manual", **steps)
    script.extras.append(launch)
    script.busy_until[cycle] = at + script.length()
    script.note(cycle, f"a {what} is run by hand")
    return True


def purge(script, free):
    if script.way == "young":
        return False
    cycle, keeps_failures = script.onset // 4, script.random.random() < 0.5
    if script.restarted == cycle - 1:
        cycle += 1
    script.purge = Purge(script.dues[script.onset - 1], script.dues[cycle], keeps_failures)
    script.note(cycle, f"all before this cycle is purged later on{', but for failures' * keeps_failures}")
    return True


# Those that change what is deployed, or when, come first, since the others build launches from that.
HARMLESS = {
    event.__name__: event
    for event in (
        moved_time,
        new_package,
        redeploy,
        go_live_load,
        last_minute_rerun,
        late_rerun,
        prompt_rerun,
        retries,
        restart_by_next_start,
        manual_run,
        purge,
    )
}
