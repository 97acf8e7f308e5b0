"""The links as a table: derived beside stored, and the observed order beside the declared."""

from dataclasses import dataclass

from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.precedence.stored import AGREEMENT_WORDS, Agreement, StoredLink, stored_chain
from catalog_admin.domain.precedence.timeline import Bar
from catalog_admin.domain.precedence.words import name_of
from catalog_admin.domain.wording import count, duration, moment
from catalog_admin.gui.widgets.table import DataTable
from catalog_admin.gui.widgets.table_model import Grouping
from catalog_admin.service.columns.column import Column, number_column
from catalog_admin.service.columns.tones import Tone, tone_of
from catalog_admin.service.csv_text import to_csv
from catalog_admin.service.timeline import RunView

_STORED, _LATEST, _VERDICT = "Stored predecessor", "Latest success gives", "Stored value"
_TONES = {Agreement.DIFFERS: Tone.WARNING, Agreement.LEFT_OVER: Tone.SPECIAL}
_CHAIN_SHOWN = 12


@dataclass(frozen=True, slots=True)
class Link:
    package: Package
    bar: Bar | None  # None for a package that is not in this run
    stored: StoredLink | None

    @property
    def is_odd(self) -> bool:
        return self.stored is not None and self.stored.verdict in _TONES


class LinksTable(DataTable[Link]):
    def __init__(self) -> None:
        self._view: RunView
        columns = [*self._derived_columns(), *self._stored_columns()]
        super().__init__("Links", columns, lambda link: (link.package.id, link.bar and link.bar.id))
        self.empty = "This run started no package."
        self.rows.search_text = lambda link: f"{link.package.name} {self._before(link)} {self._stored(link)}"

    def show_view(self, view: RunView) -> None:
        self._view, stored, packages = view, view.stored.links, view.batch_runs.catalog.packages
        links = [Link(bar.package, bar, stored.get(bar.package.id)) for bar in view.timeline.bars.values()]
        present = {link.package.id for link in links}
        links += [Link(packages[id], None, link) for id, link in stored.items() if id not in present]
        links.sort(key=lambda link: not link.is_odd)
        grouping = Grouping[Link](self._group, lambda members: count(len(members), "row"))
        self.set_rows(links, grouping if len(set(map(self._group, links))) > 1 else None)
        repeats = {_LATEST} if view.stored.run == view.timeline.run else set()
        self.leave_out(repeats if view.stored.exists else {_STORED, _LATEST, _VERDICT})
        self.fit_columns()

    def as_csv(self) -> str:
        """Every link, whatever the search hides."""
        columns = self.rows.columns
        lines = ([column.text(link) for column in columns] for link in self.rows.values)
        return to_csv([[column.title for column in columns], *lines])

    def _group(self, link: Link) -> str:
        if link.is_odd:
            return "Stored value differs or is left over"
        if link.bar is None:
            return "Not in this run"
        parent = self._view.timeline.parent(link.bar)
        return f"In {parent.package.name if parent else 'this run'}"

    def _package_name(self, package_id: int | None) -> str:
        return name_of(self._view.batch_runs.catalog, package_id, "(opener)")

    def _before(self, link: Link) -> str:
        return self._package_name(link.bar.before_package_id) if link.bar else ""

    def _stored(self, link: Link) -> str:
        if link.stored and self._view.stored.exists:
            return self._package_name(link.stored.stored)
        return name_of(self._view.batch_runs.catalog, link.package.stored_precedence_id)

    def _stored_chain(self, link: Link) -> str:
        chain, loops = stored_chain(self._view.batch_runs.catalog, link.package.id)
        names = ["…"] * (len(chain) > _CHAIN_SHOWN) + [self._package_name(id) for id in chain[-_CHAIN_SHOWN:]]
        return f"Stored chain{', which loops' if loops else ''}: {' > '.join(names)}"

    def _derived_columns(self) -> list[Column[Link]]:
        def wait(link: Link) -> float | None:
            return link.bar.wait_seconds if link.bar else None

        def started(link: Link) -> str:
            return moment(link.bar.run.start, seconds=True) if link.bar and link.bar.run.start else ""

        return [
            Column("Package", lambda link: link.package.name),
            Column("Project", lambda link: link.package.project, hidden=True),
            number_column("Run", lambda link: link.bar.id if link.bar else None, hidden=True),
            Column("Started", started, hidden=True),
            Column(
                "Result",
                lambda link: link.bar.result if link.bar else "Not in this run",
                tone=lambda link: tone_of(link.bar.result) if link.bar else Tone.MUTED,
            ),
            number_column("Observed order", lambda link: link.bar.position if link.bar else None),
            number_column("Declared", lambda link: link.package.declared_order),
            Column("Derived predecessor", self._before),
            Column("Wait", lambda link: "" if (s := wait(link)) is None else duration(s), wait, right=True),
            Column(
                "Same predecessor",
                lambda link: link.bar.steadiness.words if link.bar else "",
                lambda link: link.bar.steadiness.share if link.bar else None,
            ),
            Column(
                "Critical path", lambda link: "Yes" if link.bar and link.bar.on_spine else "No", hidden=True
            ),
        ]

    def _stored_columns(self) -> list[Column[Link]]:
        def derived(link: Link) -> str:
            known = link.stored and link.stored.verdict in (Agreement.AGREES, Agreement.DIFFERS)
            return self._package_name(link.stored.derived) if link.stored and known else ""

        return [
            Column(_STORED, self._stored, tip=self._stored_chain),
            Column(_LATEST, derived),
            Column(
                _VERDICT,
                lambda link: AGREEMENT_WORDS[link.stored.verdict] if link.stored else "",
                tone=lambda link: _TONES.get(link.stored.verdict, Tone.MUTED) if link.stored else None,
            ),
            Column("Active set", lambda link: "Yes" if link.package.id in self._view.stored.active else "No"),
        ]
