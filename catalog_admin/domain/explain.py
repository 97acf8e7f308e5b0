"""The story of one execution, with what is recorded kept apart from what is inferred."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from catalog_admin.domain.catalog.flags import flag_source, never_finished
from catalog_admin.domain.catalog.rows import Execution, Feature, Package, Status
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.failures.causes import failed_inside
from catalog_admin.domain.failures.cleared import cleared_around
from catalog_admin.domain.forecast.now import START_WORDS, package_status
from catalog_admin.domain.forecast.words import reasons
from catalog_admin.domain.groups import grouped
from catalog_admin.domain.history.history import History
from catalog_admin.domain.history.skips import Skip, SkipKind
from catalog_admin.domain.history.words import duration_words
from catalog_admin.domain.ledger.cells import Cell, LoadState
from catalog_admin.domain.runs.flagged import FlagOutcome, closed_by, was_refused
from catalog_admin.domain.runs.judging import what_would_settle
from catalog_admin.domain.runs.result import RunResult
from catalog_admin.domain.volumes.words import rows_words
from catalog_admin.domain.wording import count, duration, listing, moment, span, status_words

_MOST_NAMED = 5
_PLAIN_HEADLINES = {
    RunResult.SKIPPED: "Skipped in a restart: it had already loaded.",
    RunResult.RUNNING: "Seems to be running still.",
    RunResult.STUCK: "Never ended, and was probably killed.",
    RunResult.UNKNOWN: "Its status does not say how it went.",
}
_SUCCESS_BUT = "Reported Success, but"
_TROUBLE_INSIDE = {
    RunResult.ABORTED: "was aborted",
    RunResult.STUCK: "never ended",
    RunResult.UNKNOWN: "may have skipped",
}


class Basis(StrEnum):
    RECORDED = "recorded"
    INFERRED = "inferred"
    FORECAST = "forecast"


@dataclass(frozen=True)
class Line:
    basis: Basis
    parts: tuple[str | int, ...]  # a number is the ID of another execution, to link to

    @property
    def text(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def links(self) -> list[int]:
        return [part for part in self.parts if isinstance(part, int)]


@dataclass(frozen=True)
class Story:
    run: Execution
    package: Package
    result: RunResult
    headline: str
    lines: Sequence[Line]
    failures: Sequence[Execution]  # the runs whose logged errors belong to the story

    @property
    def is_false_success(self) -> bool:
        return self.headline.startswith(_SUCCESS_BUT)


def tell(history: History, run: Execution, cleared_by: Mapping[int, str] | None = None) -> Story:
    """Return the explanation of a run: a headline, and lines that are recorded, inferred or forecast.

    `cleared_by` says, by execution ID, what the journal knows of who cleared a flag and why.
    """
    explainer = _Explainer(history, run)
    lines = [
        *explainer.fact_lines(),
        *explainer.cause_lines(),
        *explainer.child_lines(),
        *explainer.cleared_lines(cleared_by or {}),
        *explainer.load_lines(),
        *explainer.next_run_lines(),
    ]
    failures = [run, *failed_inside(history.catalog, run)]
    return Story(run, explainer.package, explainer.result, explainer.headline(), lines, failures)


def _recorded(*parts: str | int) -> Line:
    return Line(Basis.RECORDED, parts)


def _inferred(*parts: str | int) -> Line:
    return Line(Basis.INFERRED, parts)


class _Explainer:
    def __init__(self, history: History, run: Execution) -> None:
        self.history, self.catalog, self.run = history, history.catalog, run
        self.package = self.catalog.packages[run.package_id]
        self.result_of, self.skip = history.result, history.skip(run)
        self.before, self.after = self.catalog.previous(run), self.catalog.following(run)
        self.descendants = list(self.catalog.descendants(run))
        self.result = self.result_of(run)

    def headline(self) -> str:
        run = self.run
        reported = "Reported Success but" if run.status == Status.SUCCESS else "Skipped, and"
        match self.result:
            case RunResult.SILENT:
                return f"{reported} loaded nothing."
            case RunResult.IDLE:
                return f"{reported} seems to have done no work."
            case RunResult.FAILED:
                failed_names = [
                    self.catalog.packages[r.package_id].name for r in failed_inside(self.catalog, run)
                ]
                return f"Failed in {listing(failed_names, 2)}." if failed_names else "Failed."
            case RunResult.ABORTED:
                return self._aborted_headline
            case RunResult.RUNNING | RunResult.STUCK if shown := self.catalog.ssisdb.get(run.id):
                state = "Dead, and still recorded as executing" if shown.has_ended else "Has not ended"
                return f"{state}: SSISDB shows it as {shown.state}."
            case RunResult.UNKNOWN if self.history.flagged_start(run):
                return "It had a skip flag, and the catalog cannot tell whether a load was lost."
        return _PLAIN_HEADLINES.get(self.result) or self._headline_of_success()

    def _headline_of_success(self) -> str:
        run, outcome = self.run, self.skip and self.skip.start.outcome
        if silent := sum(self.result_of(inner) == RunResult.SILENT for inner in self.descendants):
            return f"{_SUCCESS_BUT} {count(silent, 'package')} in it loaded nothing."
        if (worst := self.history.overall_result(run)) in _TROUBLE_INSIDE:
            return f"{_SUCCESS_BUT} a package in it {_TROUBLE_INSIDE[worst]}."
        if any(cell.run == run for cell in self._thin_cells):
            return f"{_SUCCESS_BUT} moved too few rows."
        if thin := self._thin_cells:
            return f"{_SUCCESS_BUT} {count(len(thin), 'package')} in it moved too few rows."
        if outcome == FlagOutcome.EXPIRED:
            return "Ran normally, because its skip flag had expired."
        if outcome == FlagOutcome.RAN:
            return "Ran in spite of a skip flag."
        return "Succeeded on a retry." if self._was_retry else "Ran and succeeded."

    @property
    def _thin_cells(self) -> list[Cell]:
        """The ledger's thin loads that are this run, or inside it."""
        thin = (cell for cell in self.history.ledger.cells_of(self.run) if cell.state == LoadState.THIN)
        return [c for c in thin if c.run and self.run in (c.run, *self.catalog.ancestors(c.run))]

    def fact_lines(self) -> Iterator[Line]:
        run = self.run
        started = f"It started at {moment(run.start, seconds=True)}" if run.start else "It has no start time"
        status = status_words(run.status) or "empty"
        if closer := closed_by(self.catalog, run):
            yield _recorded(f"{started}. Its status is {status}.")
            yield _inferred(
                "It was still open when run ",
                closer.id,
                " ended, which closed it. Its end time is that run's.",
            )
        elif run.seconds is not None:
            yield _recorded(f"{started} and ended as {status} after {duration_words(self.history, run)}.")
        else:
            yield _recorded(f"{started}. Its status is {status}{'' if run.end else ', with no end time'}.")
        if parent := self.catalog.parent(run):
            yield _recorded("It is part of ", *self._run_link(parent), ".")
        if self.history.durations.is_suspect(run) and not closer:
            yield _inferred("The catalog's clock distorted this duration, so it stays out of statistics.")

    def cause_lines(self) -> Iterator[Line]:
        """Yield what the start found (a flag, a retry, an open run) and what it did about it."""
        if self.skip:
            yield from self._flag_lines(self.skip)
        elif start := self.history.flagged_start(self.run):
            yield _recorded("It had a skip flag from run ", start.flag.id, ".")
            yield _inferred("Too little of the history before it is held to tell whether a load was lost.")
        elif self.before and self._was_retry:
            yield _recorded("The run before it, ", self.before.id, ", asked for a retry or rollback.")
        elif was_refused(self.catalog, self.run):
            earlier = self.catalog.runs_of(self.package.id)
            open_run = next(
                (r for r in reversed(earlier) if r.id < self.run.id and never_finished(r) and r.carries_flag),
                None,
            )
            which: tuple[str | int, ...] = ("run ", open_run.id) if open_run else ("an earlier run",)
            yield _inferred("The catalog refused it because ", *which, " was still executing.")
        if self.after and self.run.status == Status.ABORTED and self.run.carries_flag:
            yield _inferred("It was still recorded as executing when a later start aborted it.")
        shown = self.catalog.ssisdb.get(self.run.id)
        if self.result == RunResult.STUCK:
            waited = span(hours_between(self.run.start, self.catalog.now) or 0)
            doubt = "" if shown else " The catalog cannot tell whether it is alive."
            yield _inferred(f"It has been open for {waited}{self._usual_clause}.{doubt}")
        if shown:
            yield _recorded(shown.words)

    def child_lines(self) -> Iterator[Line]:
        if not self.descendants:
            return
        kinds = grouped(self.descendants, lambda inner: inner.package_id in self.catalog.batch_ids)
        for is_batch, runs in sorted(kinds.items()):
            statuses = Counter(status_words(inner.status) or "without a status" for inner in runs)
            tally = listing([f"{number:,} {status}" for status, number in statuses.most_common()], 6)
            what = (
                count(len(runs), "inner batch", "inner batches") if is_batch else count(len(runs), "package")
            )
            yield _recorded(f"It started {what}: {tally}.")
        if failed := failed_inside(self.catalog, self.run):
            yield _recorded("The failure came from ", *self._run_links(failed), ".")
        if flagged := sum(inner.carries_flag for inner in self.descendants):
            yield _recorded(f"It left a skip flag on {count(flagged, 'package')}.")
        for result, words in (
            (RunResult.SILENT, "Skipped silently: "),
            (RunResult.UNKNOWN, "Outcome unknown: "),
            (RunResult.ABORTED, "Aborted: "),
            (RunResult.STUCK, "Never ended: "),
        ):
            if found := [inner for inner in self.descendants if self.result_of(inner) == result]:
                yield _inferred(words, *self._run_links(found), ".")
        if skipped := sum(self.result_of(inner) == RunResult.SKIPPED for inner in self.descendants):
            yield _inferred(f"{count(skipped, 'package')} had already loaded, and skipped as in a restart.")

    def cleared_lines(self, cleared_by: Mapping[int, str]) -> Iterator[Line]:
        cleared = cleared_around(self.history, self.run)
        for who, rows in grouped(cleared, lambda row: cleared_by.get(row.id, "")).items():
            yield _inferred(
                "A failed batch must have flagged ",
                *(["this run"] if self.run in rows else []),
                *([" and "] if self.run in rows and len(rows) > 1 else []),
                *self._run_links([row for row in rows if row != self.run]),
                f". {'That flag has' if len(rows) == 1 else 'Those flags have'} been cleared. ",
                who or "This workstation's journal does not say by whom.",
            )

    def load_lines(self) -> Iterator[Line]:
        for cell in self._thin_cells:
            if cell.run and (thin := self.history.volumes.odd(cell.run)):
                yield _inferred(f"The load of {cell.package.name} was thin. {rows_words(thin)}.")
        if self.result == RunResult.IDLE and not self.history.flagged_start(self.run):
            counts = " logged no row counts and" if Feature.ROW_COUNTS in self.catalog.features else ""
            yield _inferred(f"It{counts} ended at once{self._usual_clause}.")
            if self.package.enabled and self.history.is_usually_idle(self.run):
                yield _inferred("It was idle on this day in the weeks before, too.")
            now = "enabled" if self.package.enabled else "disabled"
            yield _inferred(f"A disabled start looks like this. The package is {now} now.")
        elif self.result == RunResult.SUCCESS:
            if (usual := self.history.durations.usual_seconds(self.package.id, self.run.start)) is not None:
                yield _inferred(f"Its usual time is {duration(usual)}.")
            return
        if (load := self.history.last_load(self.package.id, before_id=self.run.id)) is None:
            yield _inferred("No earlier real load was found.")
        else:
            gap = hours_between(self.history.time_of(load), self.run.start)
            yield _inferred(
                "Last real load: run ", load.id, "." if gap is None else f", {span(gap)} earlier."
            )

    def next_run_lines(self) -> Iterator[Line]:
        run, after = self.run, self.after
        source = flag_source(self.catalog, run)
        if run.carries_flag and source != run:
            yield _recorded("It got a skip flag when ", *self._run_link(source), " failed.")
        if after is None:
            status = package_status(
                self.history, self.package, self.catalog.now, self.catalog.settings.expiry_hours
            )
            said = " ".join(reasons(self.catalog, status))
            yield Line(
                Basis.FORECAST, (f"If it started now: {START_WORDS[status.next_start].lower()}. {said}",)
            )
            return
        gap = hours_between(run.last_time, after.start)
        later = f", {span(gap)} later" if gap is not None and gap >= 0 else ""
        yield _recorded(
            "Its next run was ", after.id, f"{later}: {status_words(after.status) or 'no status'}."
        )
        if self.result_of(after) == RunResult.SILENT:
            yield _inferred("That run skipped on this one's flag and loaded nothing.")

    def _flag_lines(self, skip: Skip) -> Iterator[Line]:
        start, flag = skip.start, skip.start.flag
        age = "" if start.flag_age_hours is None else f" The flag was {span(start.flag_age_hours)} old."
        source = flag_source(self.catalog, flag)
        origin: tuple[str | int, ...] = ()
        if source != flag:
            origin = (", left when batch ", *self._run_link(source), " failed")
        elif never_finished(flag):
            origin = (", which was aborted" if flag.status == Status.ABORTED else ", an unfinished retry",)
        yield _recorded("It had a skip flag from run ", flag.id, *origin, f".{age}")
        earlier = self.history.flagged_start(flag)
        if earlier and earlier.outcome == FlagOutcome.SKIPPED:
            basis = Basis.RECORDED if earlier.recorded else Basis.INFERRED
            yield Line(basis, ("Run ", flag.id, " was itself a skip, so the data was older than the flag."))
        if logged := self.catalog.expiries.get(self.run.id):
            when = f" at {moment(logged.time, seconds=True)}" if logged.time else ""
            yield _recorded(f'The catalog wrote to ExecutionActivity{when}: "{logged.text}"')
            return
        if start.outcome == FlagOutcome.UNKNOWN:
            yield _inferred(f"{start.evidence}. {skip.reason}.")
            yield _inferred(what_would_settle(self.catalog, self.run))
            return
        did = "It skipped" if start.outcome == FlagOutcome.SKIPPED else "It did not skip"
        basis = Basis.RECORDED if start.recorded else Basis.INFERRED
        yield Line(basis, (f"{did}. {start.evidence}.",))
        if skip.kind == SkipKind.STUCK:
            yield _inferred(f"{skip.reason}.")
        elif skip.skipped:
            yield _inferred(f"{skip.reason}, so this is a {skip.kind.lower()}.")

    @property
    def _was_retry(self) -> bool:
        retry_asked = self.before is not None and self.before.asks_for_retry
        return retry_asked and self.result != RunResult.IDLE

    @property
    def _aborted_headline(self) -> str:
        if was_refused(self.catalog, self.run):
            return "Aborted at the start, and loaded nothing."
        return (
            "Never finished, and a later run closed it."
            if closed_by(self.catalog, self.run)
            else "Never finished."
        )

    @property
    def _usual_clause(self) -> str:
        usual = self.history.durations.usual_seconds(self.package.id, self.run.start)
        return "" if usual is None else f"; it usually takes {duration(usual)}"

    def _run_link(self, run: Execution) -> tuple[str | int, ...]:
        return "run ", run.id, f" of {self.catalog.packages[run.package_id].name}"

    def _run_links(self, runs: Sequence[Execution]) -> Iterator[str | int]:
        for number, run in enumerate(runs[:_MOST_NAMED]):
            yield from (", " if number else "", *self._run_link(run))
        if len(runs) > _MOST_NAMED:
            yield f" and {len(runs) - _MOST_NAMED:,} more"
