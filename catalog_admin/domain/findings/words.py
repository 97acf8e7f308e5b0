"""Words that several findings share."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.failures.choices import Remedy, RerunAdvice, advise_rerun
from catalog_admin.domain.failures.words import recommendation_words
from catalog_admin.domain.findings.model import Exhibit
from catalog_admin.domain.forecast.rerun import would_load_again
from catalog_admin.domain.runs.contradictions import contradiction_words
from catalog_admin.domain.timing.rerun_times import estimator
from catalog_admin.domain.wording import ago, count, listing, moment, span

CATCHING_UP = "An incremental load catches up on its next real run. A dated load is left with a gap."
AS_EXPECTED = "If this is how it is meant to be, acknowledge it as expected."


def time_ago(analysis: Analysis, time: datetime | None) -> str:
    """Return "4 h ago", or for a report "at 2026-06-01 01:00"."""
    if time is None:
        return "at an unknown time"
    return f"at {moment(time)}" if analysis.catalog.for_report else ago(analysis.catalog.hours_since(time))


def time_ahead(analysis: Analysis, time: datetime) -> str:
    """Return "in 4 h" or "now", or for a report "at 2026-06-01 01:00"."""
    if analysis.catalog.for_report:
        return f"at {moment(time)}"
    hours = (time - analysis.catalog.now).total_seconds() / 3600
    return f"in {span(hours)}" if hours * 60 >= 1 else "now"


def load_words(analysis: Analysis, load: Execution | None) -> str:
    return (
        f"last real load {time_ago(analysis, analysis.history.time_of(load))}"
        if load
        else "no real load on record"
    )


def run_exhibit(analysis: Analysis, run: Execution, text: str) -> Exhibit:
    return Exhibit(analysis.catalog.package_of(run), run, text)


def contradictions_of(analysis: Analysis, runs: Iterable[Execution]) -> list[str]:
    """Return what recorded facts show against the start rule for the batches and engines of these runs."""
    return list(
        dict.fromkeys(
            contradiction_words([found]) for run in runs if (found := analysis.history.contradiction_of(run))
        )
    )


def repeat_words(analysis: Analysis, top: Execution) -> str:
    """Return a warning of the finished packages that a rerun of this batch run would load again, if any."""
    again = [package.name for package in would_load_again(analysis.history, analysis.catalog.package_of(top))]
    if not again:
        return ""
    return (
        f"A rerun of {analysis.catalog.package_of(top).name} now would load "
        f"{count(len(again), 'finished package')} "
        f"again, since no flag protects {'it' if len(again) == 1 else 'them'}: {listing(again)}."
    )


def plan_unless_plain(analysis: Analysis, batch: Package) -> RerunAdvice | None:
    """Return the rerun plan, if loads are owed and it advises anything but a plain start."""
    if batch.id not in analysis.ledger.batches:
        return None
    now = analysis.catalog.now
    advice = advise_rerun(analysis, batch, now, estimator(analysis, batch, now))
    return advice if advice.plan.owed and advice.recommended != Remedy.RERUN else None


def reload_advice(analysis: Analysis, packages: Sequence[Package], batch: Package) -> str:
    """Return how to load these packages of a batch without loading the others twice."""
    if (advice := plan_unless_plain(analysis, batch)) and set(packages) & {batch, *advice.plan.owed}:
        return recommendation_words(advice)
    others = {package.id for package in would_load_again(analysis.history, batch)} - {p.id for p in packages}
    if not others:
        return f"Run {batch.name} again if the data cannot wait."
    return (
        f"If the data cannot wait, run {listing([package.name for package in packages])} alone: "
        f"running all of {batch.name} would load {count(len(others), 'other package')} again."
    )


def naming(packages: Iterable[Package]) -> str:
    """Return the name of one package, or the number of several."""
    distinct = list({package.id: package for package in packages}.values())
    return distinct[0].name if len(distinct) == 1 else count(len(distinct), "package")


def of_batch(packages: Sequence[Package], batch: Package) -> str:
    """Return `naming` with the batch, such as "3 packages of Nightly"."""
    return naming(packages) + ("" if set(packages) == {batch} else f" of {batch.name}")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
