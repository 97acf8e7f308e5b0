"""Makes a script from a seed. Any `len(PAIRS)` seeds in a row hold every way with every harm."""

from random import Random

from tests.truth.cycles.harmless import HARMLESS
from tests.truth.cycles.harms import HALTS, HARMS, NEED_FOLLOWERS, SPECIAL_HARMS, UNSEEN
from tests.truth.cycles.script import Look, Script
from tests.truth.cycles.ways import MINUTE, WAYS

PAIRS = [(way, harm) for harm in (None, *HARMS) for way in WAYS if (way, harm) not in UNSEEN]
SPECIAL_PAIRS = [(way, harm.__name__) for harm, ways in SPECIAL_HARMS.items() for way in ways]
FIRST_SPECIAL = 1_000_000  # From this seed on, the harms are the special ones.
_ALL_HARMS = HARMS | {harm.__name__: harm for harm in SPECIAL_HARMS}


def pair_of(seed):
    """Return a seed's way of scheduling and its harm."""
    pairs = PAIRS if seed < FIRST_SPECIAL else SPECIAL_PAIRS
    return pairs[seed % len(pairs)]


def compose(seed):
    random = Random(seed)
    way, harm = pair_of(seed)
    script = Script(random, seed, way, harm, harm in NEED_FOLLOWERS or random.random() < 0.1)
    script.halts = HALTS.get(harm, script.halts)
    if (way, harm) == ("young", "missed_starts"):
        script.onset = 8  # Every day of the week has been seen, and it resumes within two weeks.
    free, share = set(range(script.onset)), random.choice([0.1, 0.3, 0.5] if harm else [0.3, 0.6])
    for name, event in HARMLESS.items():
        if random.random() < share and event(script, free):
            script.harmless.append(name)
    _look_while_well(script, free)
    if harm:
        _ALL_HARMS[harm](script)
    script.looks.sort(key=lambda look: look.at)
    return script


def _look_while_well(script, free):
    """Look after the last good cycle, after a recent harmless event, and during a plain run."""
    random, last = script.random, script.onset - 1
    recent = {cycle for cycle, _ in script.notes if max(script.onset * 0.7, 3) <= cycle < last}
    recent = sorted(recent - script.unsettled)
    for cycle in [last, *random.sample(recent, min(len(recent), 1 if script.harm else 3))]:
        rest = script.dues[cycle + 1] - 5 * MINUTE - script.ends(cycle)
        at = script.ends(cycle) + rest * random.uniform(0, 0.8)
        script.looks.append(Look(at, "well", follows_plan=cycle == last or not script.harm))
    if last in free and (not script.harm or script.way == "chain"):
        running = (script.ends(last) - script.dues[last]) * random.uniform(0.1, 0.6)
        script.looks.append(Look(script.dues[last] + MINUTE / 2 + running, "well"))
