"""A batch run's links as CSV: derived beside stored, and the observed order beside the declared."""

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.precedence.stored import AGREEMENT_WORDS, Agreement, stored_chain
from catalog_admin.domain.precedence.timeline import Bar
from catalog_admin.domain.precedence.words import name_of
from catalog_admin.domain.wording import duration, moment
from catalog_admin.service.csv_text import to_csv
from catalog_admin.service.timeline import RunView

_TITLES = (
    *("Package", "Project", "Run", "Started", "Result", "Observed order", "Declared", "Derived predecessor"),
    *("Wait", "Same predecessor", "Critical path", "Stored predecessor", "Latest success gives"),
    *("Stored value", "Active set", "Stored chain"),
)
_CHAIN_SHOWN = 12


def links_csv(view: RunView) -> str:
    """Return a line for each bar, and for each other package that has a stored link."""
    packages, bars = view.batch_runs.catalog.packages, view.timeline.bars.values()
    lines = [_of_package(view, bar.package) | _of_bar(view, bar) for bar in bars]
    absent = view.stored.links.keys() - {bar.package.id for bar in bars}
    lines += [_of_package(view, packages[id]) | {"Result": "Not in this run"} for id in sorted(absent)]
    return to_csv([_TITLES, *([line.get(title, "") for title in _TITLES] for line in lines)])


def _name(view: RunView, package_id: int | None) -> str:
    return name_of(view.batch_runs.catalog, package_id, "(opener)")


def _of_bar(view: RunView, bar: Bar) -> dict[str, str]:
    return {
        "Run": str(bar.id),
        "Started": moment(bar.run.start, seconds=True) if bar.run.start else "",
        "Result": bar.result,
        "Observed order": str(bar.position),
        "Derived predecessor": _name(view, bar.before_package_id),
        "Wait": "" if bar.wait_seconds is None else duration(bar.wait_seconds),
        "Same predecessor": bar.steadiness.words,
        "Critical path": "Yes" if bar.on_spine else "No",
    }


def _of_package(view: RunView, package: Package) -> dict[str, str]:
    catalog, stored = view.batch_runs.catalog, view.stored.links.get(package.id)
    chain, loops = stored_chain(catalog, package.id)
    names = ["…"] * (len(chain) > _CHAIN_SHOWN) + [_name(view, id) for id in chain[-_CHAIN_SHOWN:]]
    line = {
        "Package": package.name,
        "Project": package.project,
        "Declared": "" if package.declared_order is None else str(package.declared_order),
        "Stored predecessor": name_of(catalog, package.stored_precedence_id),
        "Active set": "Yes" if package.id in view.stored.active else "No",
        "Stored chain": " > ".join(names) + (", which loops" if loops else "") if len(chain) > 1 else "",
    }
    if stored and view.stored.exists:
        line |= {
            "Stored predecessor": _name(view, stored.stored),
            "Stored value": AGREEMENT_WORDS[stored.verdict],
        }
        if stored.verdict in (Agreement.AGREES, Agreement.DIFFERS):
            line["Latest success gives"] = _name(view, stored.derived)
    return line
