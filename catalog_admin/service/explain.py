"""Explaining one execution."""

from collections.abc import Sequence
from dataclasses import dataclass

from catalog_admin.domain.catalog.rows import Feature, LoggedError, RowCount, Status
from catalog_admin.domain.explain import Story, tell
from catalog_admin.service.session import Session
from catalog_admin.work import Work


@dataclass(frozen=True)
class Explanation:
    story: Story
    errors: Sequence[LoggedError]
    row_counts: Sequence[RowCount]
    note: str  # why a failure has no error text
    clock: str

    @property
    def subject(self) -> str:
        run, package = self.story.run, self.story.package
        external = f", run ID {run.external_id}" if run.external_id else ""
        return (
            f"Run {run.id} of {package.full_name} ({package.engine_of(run)}{external}). Times are "
            f"{self.clock}."
        )

    @property
    def error_lines(self) -> list[str]:
        def line(error: LoggedError) -> str:
            run = "" if error.execution_id == self.story.run.id else f"In run {error.execution_id}: "
            code = f" (code {error.code})" if error.code else ""
            return f"{run}{' '.join(error.text.split()) or 'Its text is not available.'}{code}"

        return [self.note] if self.note else list(map(line, self.errors))

    @property
    def count_lines(self) -> list[str]:
        return [
            f"{c.object_name}, {c.kind}: {'no count' if c.rows is None else format(c.rows, ',')}"
            for c in self.row_counts
        ]


def explain(session: Session, name: str, work: Work) -> Explanation:
    """Return the story of the run with this execution ID or Data Factory run ID."""
    reading, run = session.about_run(name, work)
    story = tell(reading.history, run)
    errors = session.errors([failure.id for failure in story.failures], work)
    counts = session.row_counts([run.id], work)
    note = ""
    if run.status == Status.FAILED and not errors:
        has_table = Feature.ERRORS in reading.catalog.features
        note = "No error was logged." if has_table else "There is no ExecutionError table to give the error."
    return Explanation(story, _without_echoes(errors), counts, note, reading.catalog.clock)


def _without_echoes(errors: Sequence[LoggedError]) -> list[LoggedError]:
    """Drop the copies of a package's errors that SSIS logs again on its batch, which has the lower ID."""
    first: dict[tuple[str, str], LoggedError] = {}
    for error in sorted(errors, key=lambda error: -error.execution_id):
        first.setdefault((error.code, error.text), error)
    return list(first.values())


def as_text(explanation: Explanation) -> list[str]:
    """Return the explanation as lines for a terminal or a ticket."""
    story = explanation.story
    labelled = [
        *((line.basis.capitalize(), line.text) for line in story.lines),
        *(("Error", text) for text in explanation.error_lines),
        *(("Rows", text) for text in explanation.count_lines),
    ]
    return [explanation.subject, story.headline, "", *(f"{label + ':':10}{text}" for label, text in labelled)]
