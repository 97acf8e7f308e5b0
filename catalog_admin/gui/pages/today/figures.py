"""The morning's four figures: loads, findings, what is running and the next start."""

from collections import Counter
from collections.abc import Callable, Sequence

from PySide6.QtWidgets import QWidget

from catalog_admin.domain.findings.model import Finding, Severity
from catalog_admin.domain.findings.ranking import tally_words
from catalog_admin.domain.findings.recent_loads import LAST_HOURS, RecentLoads
from catalog_admin.domain.findings.triage import Triage
from catalog_admin.domain.ledger.cells import CAUSES, DOUBTFUL
from catalog_admin.domain.timing.progress import RunProgress
from catalog_admin.domain.timing.words import progress_words
from catalog_admin.domain.wording import count, day_and_time, listing
from catalog_admin.gui.pages.today.tiles import FigureTile
from catalog_admin.gui.widgets.text import row
from catalog_admin.gui.workspace import Focus, Workspace
from catalog_admin.service.columns.coverage import STATE_TONES
from catalog_admin.service.columns.tones import Tone

_STARTS_LISTED = 8
_LOADS_HELP = f"One load is expected of each package in each cycle that began in the last {LAST_HOURS} hours."


class MorningFigures(QWidget):
    def __init__(
        self,
        workspace: Workspace,
        show_findings: Callable[[], None],
        show_batch: Callable[[int | None], None],
    ) -> None:
        super().__init__()
        self._running = Focus()
        self._next_id: int | None = None
        self.loads = FigureTile(f"Loads done, last {LAST_HOURS} h", lambda: workspace.go("coverage"))
        self.findings = FigureTile("Findings", show_findings)
        self.running = FigureTile("Running now", lambda: workspace.go("timeline", self._running))
        self.next_start = FigureTile("Next start", lambda: show_batch(self._next_id))
        self.setLayout(line := row(self.loads, self.findings, self.running, self.next_start))
        line.setContentsMargins(0, 0, 0, 0)
        for at, share in enumerate((6, 5, 4, 5)):
            line.setStretch(at, share)

    def show_loads(self, loads: RecentLoads) -> None:
        tally, more = loads.last_day, "\n".join([_LOADS_HELP, *loads.notes])
        if tally.worst is None:
            self.loads.say("None", "No known cycle began", Tone.MUTED, more)
        elif tally.exceptions:
            tone = Tone.BAD if tally.worst in CAUSES - DOUBTFUL else STATE_TONES[tally.worst]
            self.loads.say(tally.figure, tally.exceptions, tone, more)
        elif loads.notes:
            self.loads.say(tally.figure, "All that are known to be due", None, more)
        else:
            self.loads.say(tally.figure, "All loaded", Tone.GOOD, more)

    def show_findings(self, findings: Sequence[Finding], has_runs: bool) -> None:
        numbers = Counter(finding.severity for finding in findings)
        rest = [finding for finding in findings if finding.severity != findings[0].severity]
        others = tally_words(rest) if rest else ""
        if numbers[Severity.CRITICAL]:
            self.findings.say(f"{numbers[Severity.CRITICAL]:,} critical", others, Tone.BAD)
        elif numbers[Severity.WARNING]:
            self.findings.say(count(numbers[Severity.WARNING], "warning"), others, Tone.WARNING)
        elif findings:
            self.findings.say(tally_words(findings), "No warnings")
        elif has_runs:
            self.findings.say("None", "No check found anything", Tone.GOOD)
        else:
            self.findings.say("None", "No runs to check", Tone.MUTED)

    def show_running(self, found: Sequence[RunProgress]) -> None:
        self._running = Focus(found[0].batch.id, found[0].run.id) if found else Focus()
        names, more = [run.batch.name for run in found], map(progress_words, found[:_STARTS_LISTED])
        tone = Tone.WARNING if any(run.may_be_late for run in found) else Tone.INFO if found else None
        self.running.say(f"{len(found):,}", listing(names) or "Nothing is running", tone, "\n".join(more))

    def show_starts(self, found: Triage) -> None:
        starts = sorted((b.next_start, b.package.name, b.package.id) for b in found.batches if b.next_start)
        self._next_id = starts[0][2] if starts else None
        if not starts:
            self.next_start.say("Unknown", "No schedule gives one", Tone.MUTED)
            return
        first = starts[0][0]
        together = [name for time, name, _ in starts if time == first]
        later = (
            f"Then {name}, {day_and_time(t, found.now)}"
            for t, name, _ in starts[:_STARTS_LISTED]
            if t > first
        )
        self.next_start.say(day_and_time(first, found.now), listing(together), None, "\n".join(later))
