"""Compares what the product says of an estate with what happened."""

from dataclasses import dataclass

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.triage import triage
from tests.truth.convert import to_catalog
from tests.truth.estate import Estate, generate


@dataclass(frozen=True)
class Marking:
    estate: Estate
    findings: list
    verdicts: dict  # by execution ID

    @property
    def seed(self):
        return self.estate.story.seed

    @property
    def false_ok(self):
        return bool(self.estate.must_be_reported) and all(f.severity == "info" for f in self.findings)

    @property
    def false_alarm(self):
        """Whether something is critical though all is well. A package that stays disabled is overdue."""
        critical = (finding for finding in self.findings if finding.severity == "critical")
        disabled = self.estate.procedures.disabled
        return self.estate.all_is_well and any(
            finding.kind != "no_recent_load" or not disabled.issuperset(finding.package_ids)
            for finding in critical
        )

    @property
    def read_activity(self):
        return "ExecutionActivity" in self.estate.story.tables

    @property
    def wrong(self):
        """The rows with a false verdict, and the skips with none."""
        return [row for row in self.estate.rows if self.verdicts.get(row.id) not in self._true_of(row)]

    def _true_of(self, row):
        if row.did == "skipped":
            return {"skipped", "unknown"}
        if row.buried_flag:
            return {"skipped", "unknown", None}
        if row.flag_from is None:
            return {None}
        if row.did == "expired":
            return {"expired", "unknown"} if self.read_activity else {"expired", "ran", "unknown", None}
        return {"ran", "unknown", None}

    @property
    def unknown(self):
        return [id for id, verdict in self.verdicts.items() if verdict == "unknown"]


def mark(seed):
    estate = generate(seed)
    analysis = Analysis(to_catalog(estate))
    verdicts = {start.run.id: str(start.outcome) for start in analysis.history.flagged_starts}
    return Marking(estate, list(triage(analysis).findings), verdicts)


def unknown_with_activity(markings):
    """Return how many verdicts are unknown where the activity table was read, and out of how many."""
    read = [marking for marking in markings if marking.read_activity]
    return sum(len(marking.unknown) for marking in read), sum(len(marking.verdicts) for marking in read)
