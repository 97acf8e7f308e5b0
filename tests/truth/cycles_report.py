"""Prints the tallies of the sweep of cycles: `python -m tests.truth.cycles_report FIRST LAST`."""

import argparse
from collections import Counter
from itertools import groupby

from tests.truth.cycles.compose import compose, pair_of
from tests.truth.cycles.harmless import HARMLESS
from tests.truth.cycles.harms import HARMS, SPECIAL_HARMS
from tests.truth.cycles.marking import ASSERTIONS, mark, visits
from tests.truth.cycles.product import Product, ProductWithAgent
from tests.truth.cycles.ways import WAYS
from tests.truth.report import describe_row

MOST_CELLS = 9

_HARM_NAMES = [*HARMS, *(harm.__name__ for harm in SPECIAL_HARMS)]


def story_of(script, last_rows, ask=Product):
    """Yield a seed's choices and true events, and what the product said at each look."""
    story = script.blank
    yield f"Seed {story.seed}: {script.way}, {script.harm or 'no harm'}; due {script.schedule}"
    yield (
        f"  {' > '.join(step.job.name for step in script.steps)}, "
        f"{'halts' if script.halts else 'goes on'} after a failure, "
        f"{'ADF' if script.steps[0].is_adf else 'SSIS'}, expiry {story.expiry}, "
        f"zone {story.zone.rule or 'fixed'}, UTC {story.logs_utc}"
    )
    for cycle, words in sorted([(0, "the first scheduled start"), *script.notes]):
        yield f"  cycle {cycle}, {_time(script, script.dues[max(cycle, 0)])}: {words}"
    for visit in visits(script, ask):
        yield from _visit_lines(script, visit, last_rows)


def _time(script, time):
    return f"{script.blank.wall(time):%a %Y-%m-%d %H:%M}"


def _visit_lines(script, visit, last_rows):
    facts, product = visit.facts, visit.product
    yield f"\nAt {_time(script, facts.now)}, in cycle {facts.cycle} ({visit.look.purpose})"
    if visit.faults:
        rows = [row for row in facts.rows if not facts.names[row.package_id].startswith("Other")]
        yield from (f"    {describe_row(facts.story, row)}" for row in rows[len(rows) - last_rows :])
    truth = [(f"cycle {cycle}", f"{name} {why}") for (name, cycle), why in facts.undelivered.items()]
    yield f"  truth: {_cells(truth)}"
    yield from (f"  said {words}" for words in product.said)
    for title, listed in ("gaps", product.gaps), ("repeats", product.repeats):
        cells = [(f"{c.cycle_start:%m-%d %H:%M}", f"{facts.names[c.package_id]} {c.state}") for c in listed]
        yield f"  {title}: {_cells(cells)}"
    yield from (f"  plan for {words}" for words in visit.diary)
    yield from (f"  FAULT ({assertion}) {words}" for assertion, words in visit.faults)


def _cells(cells):
    cycles = groupby(cells[:MOST_CELLS], key=lambda cell: cell[0])
    shown = "; ".join(f"{when}: {', '.join(what for _, what in group)}" for when, group in cycles)
    return (shown or "none") + (f"; {len(cells)} in all" if len(cells) > MOST_CELLS else "")


def line_of(marking):
    """Return a failing seed in one line, with its first fault under each assertion."""
    script, first = marking.script, dict(reversed(marking.faults))
    faults = " | ".join(f"{name}: {first[name][:90]}" for name in ASSERTIONS if name in first)
    return f"{marking.seed} {script.way}/{script.harm or 'none'} [{' '.join(script.harmless)}] {faults}"


def tallies(markings):
    yield f"{sum(bool(marking.faults) for marking in markings)} of {len(markings)} seeds fail"
    for name, words in ASSERTIONS.items():
        kinds = [{text.split(":")[0] for each, text in m.faults if each == name} for m in markings]
        counts = Counter(kind.split(" for ")[0] for found in kinds for kind in found)
        yield f"{sum(map(bool, kinds)):5} {name}: {words} {dict(counts.most_common())}"
    yield f"\n{'failing/seeds':22}" + "".join(f"{way:>13}" for way in WAYS)
    for harm in (None, *_HARM_NAMES):
        pairs = ([m for m in markings if (m.script.way, m.script.harm) == (way, harm)] for way in WAYS)
        yield f"{harm or 'none':22}" + "".join(f"{_share(pair):>13}" for pair in pairs)
    yield "\nFailing 'harmless', of the seeds with each event:"
    for event in HARMLESS:
        yield f"  {event:22}{_share([m for m in markings if event in m.script.harmless], 'harmless')}"


def _share(markings, assertion=None):
    failing = sum(any(assertion in (None, name) for name, _ in marking.faults) for marking in markings)
    return f"{failing}/{len(markings)}" if markings else "-"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int, nargs="?", help="inclusive; a single seed is told as a story")
    parser.add_argument("--rows", type=int, default=12, help="how many rows a story shows at a fault")
    parser.add_argument("--way", choices=WAYS, help="only the seeds with this way of scheduling")
    parser.add_argument("--harm", choices=["none", *_HARM_NAMES], help="only the seeds with this harm")
    parser.add_argument("--agent", action="store_true", help="let the product read SQL Server Agent")
    options = parser.parse_args()
    ask = ProductWithAgent if options.agent else Product
    if options.last in (None, options.first):
        print(*story_of(compose(options.first), options.rows, ask), sep="\n")
        return 0
    markings = []
    for seed in range(options.first, options.last + 1):
        way, harm = pair_of(seed)
        if options.way in (None, way) and options.harm in (None, harm or "none"):
            markings.append(mark(seed, ask))
            if markings[-1].faults:
                print(line_of(markings[-1]), flush=True)
    print("", *tallies(markings), sep="\n")
    return int(any(marking.faults for marking in markings))


if __name__ == "__main__":
    raise SystemExit(main())
