"""Does what the rerun plan says, in the simulator, and sees what then loads."""

from tests.truth.cycles.facts import Facts
from tests.truth.cycles.script import SECOND
from tests.truth.cycles.ways import MINUTE
from tests.truth.story import Clear, Close, Launch, Sequel, Switch

MOST_QUESTIONS = 6  # about one batch


class Operator:
    """Mends the cause of the harm, and then follows the plan of each batch in turn."""

    def __init__(self, facts, look, ask, product):
        """`ask` makes a product from facts, and `product` is the one that it made from these."""
        self.script, self.look, self.ask, self.product = facts.script, look, ask, product
        self.facts, self.cycle, self.added, self.diary = facts, facts.cycle, [], []

    def faults(self):
        """Follow the plan, and return what went wrong, in words."""
        if disabled := self.facts.procedures.disabled:
            self._do([Switch(self.facts.now + SECOND, id, True) for id in disabled])
        for number, step in enumerate(self.script.steps_in(self.cycle)):
            last = self._see_through(number, step.job)
            if last == "cannot_tell":
                return self._repeats() if self._is_in_doubt else [f"cannot tell for {step.job.name}"]
            if last != "leave":
                return self._repeats() or [f"never done: still {last} for {step.job.name}"]
        return self._repeats() or self._left_out()

    @property
    def _is_in_doubt(self):
        """Whether the log cannot show which cycle the latest start was for, or that another was due."""
        script = self.script
        next_may_have_come = self.facts.now - script.dues[self.cycle] >= script.shortest_gap
        is_after_event = script.way == "on_events" and (self.cycle > script.onset or next_may_have_come)
        return self.look.purpose == "doubt" or is_after_event

    def _see_through(self, number, batch):
        """Ask and act until nothing is left to do. Returns the last recommendation."""
        for _ in range(MOST_QUESTIONS):
            plan = self.product.plan(batch.id)
            owed = ", ".join(self.facts.names[id] for id in plan.owed) or "nothing"
            self.diary.append(f"{batch.name}: {plan.recommended} (owes {owed})")
            if plan.recommended in ("leave", "cannot_tell"):
                break
            self._act(plan, number, batch)
        return plan.recommended

    def _act(self, plan, number, batch):
        at, remedy = self.facts.now + SECOND, plan.recommended
        clears = [Clear(at, id) for id in plan.clears]
        if remedy in ("rerun", "clear_and_rerun"):
            self._do([*clears, self.script.launch(self.cycle, at, first=number, last=number, reason="rerun")])
        elif remedy == "run_missing":
            rest = None
            for id in reversed(plan.owed):
                rest = Sequel(SECOND, Launch(at, id, "rerun", cycle=self.cycle, on_success=rest))
            self._do([*clears, *([rest.launch] if rest else [])])
        elif remedy == "close_first":
            self._do([Close(at, job.id) for job in batch.family()])
        elif remedy == "clear":
            self._do(clears)
        else:
            assert remedy == "wait", f"Unknown recommendation: {remedy}"
            self._do([], 15 * MINUTE)

    def _do(self, events, pause=MINUTE):
        self.added += events
        now = self.facts.now + pause
        if any(isinstance(event, Launch) for event in events):
            now += self.script.length() / len(self.script.steps) * 1.5
        self.facts = Facts(self.script, now, self.look.at, self.added)
        self.product = self.ask(self.facts)

    def _repeats(self):
        twice = [name for name, loads in self.facts.good_loads(self.cycle).items() if len(loads) > 1]
        return [f"loads twice: {', '.join(twice)}"] if twice else []

    def _left_out(self):
        """Return what this cycle is left without, or the next one, through a flag that was left behind."""
        script = self.script
        # Where the next start is near, or nobody knows that one was due, it may be left to make things good.
        may_wait = script.way == "office_hours" or self._is_in_doubt
        cycles = [self.cycle + 1, self.cycle + 2] if may_wait else [self.cycle + 1]
        starts = [script.launch(cycle) for cycle in cycles]
        later = Facts(script, script.ends(cycles[-1]), self.look.at, [*self.added, *starts])
        if may_wait:
            names = [name for names in script.owed(self.cycle) for name in names]
            left = [name for name in names if not any(later.loads[name, cycle] for cycle in cycles)]
            return [f"never loads: {', '.join(left)}"] if left else []
        for cycle, words in (self.cycle, "left unloaded"), (self.cycle + 1, "the next start loses"):
            if left := [name for name, loads in later.good_loads(cycle).items() if not loads]:
                return [f"{words}: {', '.join(left)}"]
        return []
