"""Every page, command and rate agrees on every cycle."""

import re
from collections import Counter, defaultdict
from datetime import datetime, time
from html import unescape

import pytest

from catalog_admin.domain.coverage.words import STATE_WORDS
from catalog_admin.domain.wording import moment
from catalog_admin.gui.workspace import Focus
from tests.estate import NIGHTLY, ORDER, PRODUCT, Estate, night
from tests.gui.support import cells, settle
from tests.support import write_export

WHOLE = ("complete", "late")
# By night. The others are complete.
TROUBLED = {20: "incomplete", 21: "incomplete", 24: "missed", 27: "late", 30: "incomplete", 31: "incomplete"}


def troubled_estate():
    """A failure and then skips in a green batch, a missed night, a late rerun and a dropped package."""
    estate = Estate().nights(20).run(night(20), fail=ORDER).nights([21, 22, 23, 25, 26])
    estate.run(night(27), fail=PRODUCT).run(night(27, 15)).nights([28, 29])
    return estate.nights([30, 31], without={PRODUCT}).catalog(night(31, 9))


def minute(text):
    return moment(datetime.fromisoformat(text))


class Books:
    """What `gaps` says, to which everything else is held."""

    def __init__(self, answer, expected):
        """Once a package is stated to have stopped no cycle owes it, though its idle starts are listed."""
        self.listed = [*answer["gaps"], *answer["open"]]
        stopped = {each.package_id: each.at.isoformat() for each in expected if each.has_stopped}
        self.excused = [gap for gap in self.listed if gap["cycle"] > stopped.get(gap["package_id"], "9999")]
        assert {(gap["cause"], gap["state"]) for gap in self.excused} <= {("idle", "expected")}
        self.missing = [gap for gap in self.listed if gap not in self.excused]
        self.causes, self.cycles = defaultdict(dict), defaultdict(list)
        self.thin = [thin | {"cause": "thin"} for thin in answer["thin"]]
        for gap in (*self.missing, *self.thin):
            self.causes[gap["batch"], gap["cycle"]][gap["package"]] = gap["cause"]
        for cycle in answer["cycles"]:
            self.cycles[cycle["batch"]].append(cycle)

    def causes_in(self, cycle):
        return self.causes.get((cycle["batch"], cycle["cycle"]), {})

    def rates(self):
        ended = {
            name: [c["outcome"] for c in own if c["outcome"] != "open"] for name, own in self.cycles.items()
        }
        return {name: (sum(map(WHOLE.__contains__, own)), len(own)) for name, own in ended.items() if own}


@pytest.mark.parametrize("source", ["demo", "estate"])
def test_everything_agrees_on_every_cycle(source, qtbot, window, open_page, cli, tmp_path):
    path = write_export(tmp_path / "export", troubled_estate()) if source == "estate" else None

    def ask(*words):
        return cli(*words, *(["--file", path] if path else ["--demo"]), "--format", "json").json

    def go(key, *focus, **more):
        window.workspace.go(key, Focus(*focus, **more))
        settle(qtbot, window)
        return window.view.page

    open_page("today", path)
    if path:
        window.workspace.change_preferences(lambda kept: kept.with_stated(NIGHTLY, deadline=time(6)))
        settle(qtbot, window)
    books = Books(ask("gaps"), window.workspace.analysis.preferences.expected)
    if path:
        assert [c["outcome"] for c in books.cycles["Nightly"]] == [
            TROUBLED.get(n, "complete") for n in range(32)
        ]
    assert {gap["cause"] for gap in books.missing} >= {"skipped", "failed", "dropped"}

    gaps_add_up_to_the_cycles(books)
    (history := go("history")).views.choose("batches")
    rates_and_losses_agree(books, ask("errors"), ask("skips", "--all")["skips"], history.table)
    nights_agree(books, history)
    last_nights_agree(books, go("today").batches)
    explanations_agree(books, ask)
    ask("report", "--out", report := tmp_path / "report.html")
    report_agrees(books, report.read_text("utf-8"))
    for name, cycles in books.cycles.items():
        batch_id = cycles[0]["batch_id"]
        finishes = cells(go("timeline", batch_id, topic="finish").finish.table, "Finished")
        assert finishes[::-1] == [minute(c["completed_at"]) for c in cycles if c["outcome"] in WHOLE]
        if cycles[-1]["outcome"] != "open":
            plan_agrees(books, cycles[-1], ask("rerun-plan", "--batch", name))


def gaps_add_up_to_the_cycles(books):
    every = [cycle for own in books.cycles.values() for cycle in own]
    assert sum(len(books.causes_in(cycle)) for cycle in every) == len(books.missing) + len(books.thin)
    for cycle in (cycle for cycle in every if cycle["outcome"] != "open"):
        causes = books.causes_in(cycle)
        assert cycle["owed"] - cycle["loaded"] == len(causes), cycle
        assert (cycle["outcome"] in WHOLE) == (not causes) == bool(cycle["completed_at"]), cycle
        assert (cycle["outcome"] == "missed") == (set(causes.values()) == {"not_started"}), cycle


def rates_and_losses_agree(books, errors, skips, table):
    rates = books.rates()
    assert {b["batch"]: (b["complete"], b["cycles"], b["success_rate"]) for b in errors["batches"]} == {
        name: (whole, ended, round(whole / ended, 4)) for name, (whole, ended) in rates.items()
    }
    shown = zip(*(cells(table, title) for title in ("Batch", "Complete cycles", "Success rate")), strict=True)
    assert set(shown) == {(name, f"{n} of {of}", f"{100 * n // of}%") for name, (n, of) in rates.items()}

    skipped = {gap["execution_id"] for gap in books.missing if gap["cause"] == "skipped"}
    assert {skip["execution_id"] for skip in skips if skip["silent"]} == skipped


def last_nights_agree(books, table):
    assert set(cells(table, "Batch")) == set(books.cycles)
    for line in (each.night.line for each in table.rows.values):
        last = books.cycles[line.batch.name][-1]
        shown = moment(line.cycle.start), line.outcome, line.loaded, line.owed
        assert shown == (minute(last["cycle"]), last["outcome"], last["loaded"], last["owed"])


def nights_agree(books, page):
    page.views.choose("nights")
    page.only_trouble.setChecked(False)
    rows = list(zip(*(cells(page.table, title) for title in ("Batch", "Due", "Loaded")), strict=True))
    every = [cycle for own in books.cycles.values() for cycle in own]
    assert len(rows) == len(every)
    for cycle in every:
        at = rows.index((cycle["batch"], minute(cycle["cycle"]), f"{cycle['loaded']} of {cycle['owed']}"))
        excused = (g for g in books.excused if (g["batch"], g["cycle"]) == (cycle["batch"], cycle["cycle"]))
        shown = {gap.cell.package.name: gap.cell.state for gap in page.table.rows.matching[at].loads}
        assert shown == books.causes_in(cycle) | {gap["package"]: gap["cause"] for gap in excused}


def explanations_agree(books, ask):
    """Each command reads the catalog anew, so it is asked about one package for each cause and batch."""
    for gap in {(gap["batch"], gap["cause"]): gap for gap in (*books.missing, *books.thin)}.values():
        told = ask("explain", "--package", gap["package"], "--on", gap["cycle"][:10])
        assert (told["cycle"], told["coverage"], told["execution_id"]) == (
            gap["cycle"],
            gap["cause"],
            gap["execution_id"],
        )
    gap = books.missing[-1]
    for cycle in {c["outcome"]: c for c in books.cycles[gap["batch"]] if c["outcome"] in WHOLE}.values():
        told = ask("explain", "--package", gap["package"], "--on", cycle["cycle"][:10])
        assert (told["cycle"], told["coverage"]) == (cycle["cycle"], "loaded")


def plan_agrees(books, cycle, plan):
    """Whatever has loaded in the last cycle would be left alone or repeated, and nothing else."""
    done = {
        start["package"]
        for start in plan["packages"]
        if start["will"] in ("skip", "repeat", "abort") and not start["stays_missing"]
    }
    thin = {name for name, cause in books.causes_in(cycle).items() if cause == "thin"}
    assert done & books.causes_in(cycle).keys() == thin
    assert len(done) == cycle["loaded"] + len(thin), plan["packages"]
    assert (plan["recommended"] == "leave") == (len(done) == cycle["owed"])


def report_agrees(books, page):
    for name, own in books.cycles.items():
        outcomes = Counter(cycle["outcome"] for cycle in own[-20:])
        (said,) = re.findall(
            f">{name}</td>(?:(?!</tr>).)*<td>([^<]*)</td></tr>",
            page.split("<h2>Batches")[1].split("</table>")[0],
            re.DOTALL,
        )
        assert {words: int(n) for n, words in map(str.split, said.split(", "))} == outcomes
    section = page[page.index('id="missing"') :].split("</table>")[0]
    rows = (
        [unescape(re.sub("<.*?>", "", cell)) for cell in re.findall("<td.*?</td>", row)]
        for row in section.split("<tr>")
    )
    assert page.count("Loaded too little in run") == len(books.thin)
    listed = Counter()
    for when, batch, cause, _, number, _ in filter(None, rows):
        listed[when, batch, cause] += int(number)
    assert listed == Counter((minute(g["cycle"]), g["batch"], STATE_WORDS[g["cause"]]) for g in books.listed)
