"""All contact with the product. It is asked about some `Facts`, and answers in plain values."""

from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.coverage.dates import DateRange
from catalog_admin.domain.coverage.gaps import Coverage
from catalog_admin.domain.failures.choices import advise_rerun
from catalog_admin.domain.findings.triage import triage
from catalog_admin.domain.timing.rerun_times import estimator
from tests.truth.agent import jobs_of
from tests.truth.convert import to_catalog

# These are about the catalog's settings and clock. They neither report a harm nor raise a false alarm.
ABOUT_SETTINGS = {"expiry_outside_window", "invalid_setting", "old_catalog", "clock_trouble"}
ABOUT_SPEED = {"slow_package", "slowing_package"}


@dataclass(frozen=True)
class Alarm:
    """A warning or a critical finding."""

    words: str
    package_ids: frozenset
    is_about_loads: bool


@dataclass(frozen=True)
class Listed:
    package_id: int
    cycle_start: datetime  # on the catalog's clock
    state: str


@dataclass(frozen=True)
class Plan:
    recommended: str
    clears: tuple  # package IDs, as are those in `owed`
    owed: tuple


class Product:
    def __init__(self, facts):
        catalog = to_catalog(facts)
        deployed = {id: each for id, each in catalog.packages.items() if facts.procedures.of_package[id]}
        self._analysis = Analysis(replace(catalog, packages=deployed))
        self._dates = DateRange(catalog.executions[0].start.date(), catalog.now.date())

    @cached_property
    def _findings(self):
        return triage(self._analysis).findings

    @cached_property
    def _coverage(self):
        return Coverage(self._analysis, self._dates)

    @property
    def said(self):
        return [_words(finding) for finding in self._findings]

    @property
    def alarms(self):
        return [
            Alarm(_words(finding), frozenset(finding.package_ids), str(finding.kind) not in ABOUT_SPEED)
            for finding in self._findings
            if str(finding.severity) in ("warning", "critical") and str(finding.kind) not in ABOUT_SETTINGS
        ]

    @property
    def gaps(self):
        return [_listed(missing.cell) for missing in self._coverage.missing]

    @property
    def repeats(self):
        return [_listed(cell) for cell in self._coverage.repeats]

    def plan(self, batch_id):
        analysis = self._analysis
        batch, now = analysis.catalog.packages[batch_id], analysis.catalog.now
        advice = advise_rerun(analysis, batch, now, estimator(analysis, batch, now))
        clears = [
            id for choice in advice.choices if choice.remedy == advice.recommended for id in choice.clears
        ]
        return Plan(str(advice.recommended), tuple(clears), tuple(package.id for package in advice.plan.owed))


class ProductWithAgent(Product):
    def __init__(self, facts):
        super().__init__(facts)
        projects = {each.name: each.project for each in self._analysis.catalog.packages.values()}
        self._analysis = replace(self._analysis, jobs=jobs_of(facts, projects))
        job = self._analysis.jobs.all[0]
        self._is_broken = not job.enabled or len(job.steps) < len(facts.script.steps)

    @property
    def alarms(self):
        """A job that is disabled or lacks a step is rightly reported before a loss, and never instead."""
        return [each for each in super().alarms if not (self._is_broken and "job_disabled" in each.words)]


def _words(finding):
    return f"{finding.severity} {finding.kind}: {finding.summary}"


def _listed(cell):
    return Listed(cell.package.id, cell.cycle.start, str(cell.state))
