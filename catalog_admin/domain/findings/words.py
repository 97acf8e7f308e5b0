"""Words that several findings share."""

from collections.abc import Iterable
from datetime import datetime

from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.rows import Execution, Package
from catalog_admin.domain.findings.model import Exhibit
from catalog_admin.domain.wording import ago, count


def time_ago(analysis: Analysis, time: datetime | None) -> str:
    return "at an unknown time" if time is None else ago(analysis.catalog.hours_since(time))


def load_words(analysis: Analysis, load: Execution | None) -> str:
    return f"last real load {time_ago(analysis, load.last_time)}" if load else "no real load on record"


def run_exhibit(analysis: Analysis, run: Execution, text: str) -> Exhibit:
    return Exhibit(analysis.catalog.package_of(run), run, text)


def contradictions_of(analysis: Analysis, packages: Iterable[Package]) -> list[str]:
    """Return the notes on the start rule being ignored, if there is one for each of these packages."""
    engines = sorted({package.engine for package in packages})
    known = all(engine in analysis.contradictions for engine in engines)
    return [analysis.contradictions[engine] for engine in engines] if known else []


def naming(packages: Iterable[Package]) -> str:
    """Return the name of one package, or the number of several."""
    distinct = list({package.id: package for package in packages}.values())
    return distinct[0].name if len(distinct) == 1 else count(len(distinct), "package")


def sentences(*parts: str) -> str:
    return " ".join(filter(None, parts))
