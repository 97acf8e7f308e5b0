"""Loads that moved too little, and high-water marks that have stopped."""

from collections.abc import Iterator, Sequence

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.model import Exhibit, Finding, Severity
from catalog_admin.domain.findings.words import run_exhibit, sentences
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.loads import ThinLoads
from catalog_admin.domain.volumes.marks import MarkState, MarkStatus
from catalog_admin.domain.wording import count, listing, moment

_NAMED = 3


def low_volumes(analysis: Analysis) -> Iterator[Finding]:
    """Yield a warning for the packages that moved too little, and a note for those that have made it up."""
    found = analysis.thin_loads
    if lasting := {id: thin for id, thin in found.items() if not thin.was_made_up}:
        yield _low_volume(
            analysis,
            lasting,
            Severity.WARNING,
            "The loads report success, but the warehouse may lack the rows of those days.",
            "Check that the source had data then, and that it was no holiday. If the rows are there now, "
            "see whether the package's high-water mark has passed them.",
        )
    if made_up := {id: thin for id, thin in found.items() if thin.was_made_up}:
        yield _low_volume(
            analysis,
            made_up,
            Severity.INFO,
            "A later load moved about as many extra rows, so the data was probably only late.",
            "Check a dated snapshot, which keeps its thin day.",
        )


def _low_volume(
    analysis: Analysis, found: dict[int, ThinLoads], severity: Severity, matters: str, advice: str
) -> Finding:
    names = [analysis.catalog.packages[id].name for id in found]
    said = [f"{name} {words.thin_words(thin)}." for name, thin in zip(names, found.values(), strict=True)]
    loads = [load for thin in found.values() for load in thin.loads]
    return Finding(
        Kind.LOW_VOLUME,
        severity,
        said[0] if len(said) == 1 else f"{listing(names)} moved far fewer rows than usual.",
        sentences(
            *(
                said[:_NAMED]
                if len(said) > 1
                else [f"{words.rows_words(loads[-1])}, in run {loads[-1].run.id}."]
            ),
            "" if all(load.is_counted for load in loads) else words.NO_COUNT,
        ),
        matters,
        advice,
        [
            run_exhibit(analysis, load.run, f"{moment(load.start)}: {words.rows_words(load)}")
            for load in loads
        ],
    )


def stuck_marks(analysis: Analysis) -> Iterator[Finding]:
    """Yield one finding for the marks that lie in the future, and one for those that have stopped."""
    retired = {status.package.id for status in analysis.usage.retired}
    in_use = [status for status in analysis.marks if status.mark.package_id not in retired]
    if ahead := [status for status in in_use if status.state == MarkState.IN_FUTURE]:
        yield _stuck_mark(
            analysis,
            ahead,
            Severity.CRITICAL,
            ("is in the future", "are in the future"),
            "A load takes only rows that are newer than its mark, so it passes over all new rows.",
        )
    if stopped := [status for status in in_use if status.state == MarkState.STOPPED]:
        yield _stuck_mark(
            analysis,
            stopped,
            Severity.WARNING,
            ("has stopped", "have stopped"),
            "Each load reads again all rows since the mark. It takes ever longer, and may load rows twice.",
        )


def _stuck_mark(
    analysis: Analysis, found: Sequence[MarkStatus], severity: Severity, verbs: tuple[str, str], matters: str
) -> Finding:
    first = found[0]
    owner = first.package.name if first.package else first.mark.full_name
    return Finding(
        Kind.STUCK_MARK,
        severity,
        f"The high-water mark of {owner} {verbs[0]}."
        if len(found) == 1
        else f"{count(len(found), 'high-water mark')} {verbs[1]}.",
        sentences(*(f"{status.mark.label}: {words.state_words(status)}" for status in found[:_NAMED])),
        matters,
        words.cure_words(first),
        [
            Exhibit(
                status.package,
                status.loads_since[-1] if status.loads_since else analysis.catalog.latest(status.package.id),
                f"{status.mark.label}: {words.state_words(status)}",
            )
            for status in found
            if status.package
        ],
    )


CHECKS = (low_volumes, stuck_marks)
