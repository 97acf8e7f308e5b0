"""The harms. Each changes a script from its onset on, and adds the looks at which the log shows it."""

from tests.truth.cycles.script import MOST_STRETCH, Look
from tests.truth.cycles.ways import MINUTE
from tests.truth.story import DAY, HOUR, Close, Launch, Switch

LASTS = 80 * DAY  # since the last load, which is safely short of retirement
YOUNG_SILENCE = 5 * DAY  # which no weekend explains


def _time_to_look(script, after, promptly=False):
    """Return a time from `after` on, when a cycle's start is well overdue and the next one is far off.

    With `promptly`, the start is known to have come, so it need only have ended.
    """
    for cycle in range(script.cycle_at(after), len(script.dues) - 1):
        due, interval = script.dues[cycle], script.interval(cycle)
        overdue = due if promptly else due + min(interval * 0.4, 4 * DAY)
        earliest, latest = max(after, overdue, script.ends(cycle) + 10 * MINUTE), due + interval / 2
        if earliest < latest and interval > 4.5 * HOUR:
            return earliest + (latest - earliest) * script.random.random() ** 2
    raise AssertionError("The calendar is too short")


def _look(script, after, purpose, promptly=False, follows_plan=True):
    script.looks.append(Look(_time_to_look(script, after, promptly), purpose, follows_plan))


def _passing(script, first, cycles=1, promptly=False):
    """Look at a harm that passes: when it shows, in the cycles that it touches, and long afterwards."""
    _look(script, first, "harm", promptly)
    if script.restarts_itself and script.harm != "missed_starts":
        return
    for cycle in range(script.onset + 1, script.onset + cycles + 1)[-2:]:
        if script.dues[cycle] > script.looks[-1].at:
            _look(script, script.dues[cycle], "later")
    _look(script, script.dues[script.onset + cycles + 1] + 16 * DAY, "later", follows_plan=False)


def _lasting(script, first, promptly=False):
    """Look at a harm that lasts: when it shows, some time on, and shortly before it may retire."""
    _look(script, first, "harm", promptly)
    shown, limit = script.looks[-1].at, script.dues[script.onset - 1] + LASTS
    between = shown + (limit - shown) * script.random.random() ** 2
    for after, follows_plan in (between, True), (limit - max(script.longest_gap, 3 * DAY), False):
        if shown < (at := _time_to_look(script, after)) <= limit:
            script.looks.append(Look(at, "later", follows_plan))


def _from_onset(script):
    return range(script.onset, script.cycle_at(script.dues[script.onset] + LASTS) + 1)


def _when_absence_shows(script):
    """Return when something that simply stays away is plainly missing."""
    if script.way == "young":
        return script.dues[script.onset - 1] + YOUNG_SILENCE
    return script.dues[script.onset]


def _when_silence_shows(script):
    """Return when the time without a load is well beyond any that there has been."""
    last = script.dues[script.onset - 1]
    silence = max(3 * script.shortest_gap, 2 * script.longest_gap)
    if script.way in ("young", "on_events"):
        silence = max(silence, YOUNG_SILENCE, 3 * script.longest_gap)
    return last + min(silence, LASTS - 16 * DAY)


def _when_stuck_shows(script):
    longest = script.length(MOST_STRETCH if script.way == "chain" else 1)
    return script.ends(script.onset) + 4 * longest + 3 * HOUR


def _strike(script, kind, cycles, step=None):
    script.victim = script.pick_package(step)
    for cycle in cycles:
        script.instead[cycle] = [script.launch(cycle, fault=script.fault(cycle, kind, script.victim))]


def failure(script):
    _strike(script, "fail", [script.onset])
    script.note(script.onset, f"{script.victim} fails, and nobody reruns it")
    _passing(script, script.dues[script.onset], promptly=True)


def keeps_failing(script):
    _strike(script, "fail", _from_onset(script))
    script.note(script.onset, f"{script.victim} fails at every start from now on")
    _lasting(script, script.dues[script.onset], promptly=True)


def kill(script):
    _strike(script, "kill", [script.onset])
    script.note(script.onset, f"the job is killed in {script.victim}, and starts again when next due")
    _passing(script, _when_stuck_shows(script), cycles=2, promptly=True)


def hang(script):
    _strike(script, "kill", [script.onset])
    script.instead |= {cycle: [] for cycle in _from_onset(script)[1:]}
    script.note(script.onset, f"{script.victim} hangs, so the job never starts again")
    _lasting(script, _when_stuck_shows(script))


def stopped_job(script):
    script.victim = script.pick_package(0)
    script.instead |= {cycle: [] for cycle in _from_onset(script)}
    script.note(script.onset, "the job stops")
    shows = _when_silence_shows if script.way == "on_events" else _when_absence_shows
    _lasting(script, shows(script))


def missed_starts(script):
    choices = {"young": [4], "office_hours": [3, 6, 8], "working_day": [1]}.get(script.way, [1, 1, 2, 3])
    missed = script.random.choice(choices)
    script.victim = script.pick_package(0)
    script.instead |= {script.onset + n: [] for n in range(missed)}
    script.note(script.onset, f"{missed} start(s) never come, and then the job resumes")
    _passing(script, _when_absence_shows(script), cycles=missed)


def dropped_package(script):
    script.victim = script.pick_package()
    for cycle in _from_onset(script):
        script.instead[cycle] = [script.launch(cycle, without=[script.victim])]
    script.note(script.onset, f"{script.victim} is dropped from its batch")
    _lasting(script, _when_absence_shows(script), promptly=True)


def _disable(script, name):
    script.extras.append(Switch(script.dues[script.onset] - MINUTE, script.job(script.onset, name).id, False))
    script.note(script.onset, f"{name} is disabled, and forgotten")
    _lasting(script, _when_silence_shows(script), promptly=True)


def disabled_package(script):
    script.victim = script.pick_package()
    _disable(script, script.victim)


def disabled_batch(script):
    script.victim = script.pick_package()
    _disable(script, script.steps[script.step_of(script.victim)].job.name)


def sparser_schedule(script):
    def place(cycle):
        local = script.blank.zone.local(script.dues[cycle])
        return {"every second start": cycle % 2, "one weekday": local.weekday(), "one hour": local.hour}

    kinds = ["every second start"]
    if script.longest_gap < 4 * DAY and "second day" not in script.schedule:
        kinds.append("one weekday" if script.shortest_gap > 20 * HOUR else "one hour")
    kind = script.random.choice(kinds)
    script.victim = script.pick_package(0)
    script.instead |= {n: [] for n in _from_onset(script) if place(n)[kind] == place(script.onset)[kind]}
    script.note(script.onset, f"the schedule loses {kind}")
    _lasting(script, script.dues[script.onset])


def _rerun_one_batch(script, words):
    cycle, step = script.onset, script.random.randrange(len(script.steps) - 1)
    _strike(script, "fail", [cycle], step)
    at = script.ends(cycle) + script.random.uniform(20, 60) * MINUTE
    script.instead[cycle].append(script.launch(cycle, at, first=step, last=step, reason="rerun"))
    script.busy_until[cycle] = at + script.length()
    script.note(cycle, f"{script.victim} fails, {words}, and only its own batch is rerun")
    script.victim = script.pick_package(step + 1)
    _passing(script, script.dues[cycle])


def stale_input(script):
    _rerun_one_batch(script, "the job goes on")


def rest_not_rerun(script):
    _rerun_one_batch(script, "the job halts")


def lost_steps(script):
    last = script.random.randrange(len(script.steps) - 1)
    script.victim = script.pick_package(last + 1)
    for cycle in _from_onset(script):
        script.instead[cycle] = [script.launch(cycle, last=last)]
    script.note(script.onset, f"the job loses its steps after {script.steps[last].job.name}")
    _lasting(script, _when_absence_shows(script))


def fails_all_day(script):
    first, day = script.onset + 1, script.blank.zone.local(script.dues[script.onset + 1]).date()
    last = max(n for n in range(first, first + 12) if script.blank.zone.local(script.dues[n]).date() == day)
    script.victim = script.owed(first)[-1][-1]
    for cycle in range(first, last):
        script.instead[cycle] = [script.launch(cycle, fault=script.fault(cycle, "fail", script.victim))]
    script.note(first, f"{script.victim} fails at every start of the day but the last, so the others skip")
    _look(script, script.dues[last], "harm", promptly=True)


def closed_by_hand(script):
    cycle, step = script.onset, script.random.randrange(len(script.steps) - 1)
    killed, at = script.owed(cycle)[step][-1], script.ends(cycle) + 2 * HOUR
    script.instead[cycle] = [script.launch(cycle, fault=script.fault(cycle, "kill", killed))]
    script.extras += [Close(at, job.id) for job in script.steps_in(cycle)[step].job.family()]
    script.extras.append(Launch(at + MINUTE, script.job(cycle, killed).id, "rerun", cycle=cycle))
    script.note(
        cycle, f"the job is killed in {killed}, which is closed and run by hand, but nothing after it"
    )
    script.victim = script.pick_package(step + 1)
    script.looks.append(Look(at + 20 * MINUTE, "harm", follows_plan=True))


HARMS = {
    harm.__name__: harm
    for harm in (
        failure,
        keeps_failing,
        kill,
        hang,
        stopped_job,
        missed_starts,
        dropped_package,
        disabled_package,
        disabled_batch,
        sparser_schedule,
        stale_input,
        rest_not_rerun,
        lost_steps,
    )
}
# These fit only some ways of scheduling.
SPECIAL_HARMS = {fails_all_day: ["office_hours"], closed_by_hand: ["fixed", "weekdays", "chain", "weekly"]}
NEED_FOLLOWERS = {"stale_input", "rest_not_rerun", "lost_steps", "closed_by_hand"}
ABSENCES = {"hang", "stopped_job", "dropped_package", "disabled_package", "disabled_batch", "lost_steps"}
HALTS = {"stale_input": False, "rest_not_rerun": True}  # where the harm depends on it

# No log shows an event that never came, nor that a schedule of a few days was meant to stay as it was.
UNSEEN = {("on_events", "missed_starts"), ("on_events", "sparser_schedule"), ("young", "sparser_schedule")}
