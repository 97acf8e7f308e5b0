"""The `acknowledge` and `silence` commands."""

from argparse import Namespace
from datetime import timedelta

from catalog_admin.cli.options import AddCommand, seconds_value, time_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.findings.ranking import find_all
from catalog_admin.domain.ledger.expected import Expectation
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError, UsageError
from catalog_admin.service.alerts.checking import CheckOptions
from catalog_admin.service.expecting import stating, taking_back
from catalog_admin.service.user_data import mutes


def register(add: AddCommand) -> None:
    acknowledging = add("acknowledge", acknowledge, "stop alerts about an incident until it gets worse")
    acknowledging.add_argument(
        "kind",
        choices=[str(kind) for kind in Kind],
        metavar="KIND",
        help="the kind of a finding, as check prints it",
    )
    acknowledging.add_argument(
        "--remove",
        action="store_true",
        help="take that back; with the kind as_expected, take back every such statement",
    )
    acknowledging.add_argument(
        "--as-expected", action="store_true", help="this is how it is now: end the finding, also for check"
    )
    acknowledging.add_argument("--package", metavar="NAME", help="with --as-expected: only this package")
    silencing = add("silence", silence, "stop alerts about a batch or catalog until a time")
    end = silencing.add_mutually_exclusive_group(required=True)
    end.add_argument("--until", type=time_value, metavar="TIME", help="on this computer's clock")
    end.add_argument(
        "--for", dest="seconds", type=seconds_value, metavar="SPAN", help="such as 90m, 4h or 2d"
    )
    end.add_argument("--remove", action="store_true", help="end the silence now, and any that is planned")
    silencing.add_argument(
        "--from",
        dest="starts",
        type=time_value,
        metavar="TIME",
        help="for maintenance: start then, and hold critical alerts too",
    )
    for parser in (acknowledging, silencing):
        parser.add_argument("--batch", metavar="NAME", help="only this batch")
        parser.add_argument("--note", default="", metavar="TEXT", help="why, for whoever sees it next")


def _read(args: Namespace) -> tuple[str, CatalogStanding, int | None]:
    """Return the catalog's identity, its standing, and the ID of the batch that is named."""
    with opened(args) as session, progress() as work:
        analysis = CheckOptions().analyse(session, work)
    return session.identity, standing_of(analysis), _batch_id(analysis, args.batch)


def _batch_id(analysis: Analysis, name: str | None) -> int | None:
    if name is None:
        return None
    package = analysis.catalog.find_package(name)
    if (batch := analysis.catalog.batch_of(package.id)) and batch.id != package.id:
        raise AdminError(f"{package.name} is not a top-level batch.", f"It runs in {batch.name}.")
    return analysis.schedules.latest_of(package.id)


def _as_expected(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        analysis = CheckOptions().analyse(session, work)
        chosen = _chosen(args, analysis)
        session.change_preferences(taking_back(chosen) if args.remove else stating(chosen, args.note))
    names = [
        analysis.catalog.packages[each.package_id].name
        for each in chosen
        if each.package_id in analysis.catalog.packages
    ]
    title = f"{Kind(args.kind).words}: {listing(list(dict.fromkeys(names)), 10)}"
    data = {
        "acknowledged": not args.remove,
        "as_expected": not args.remove,
        "findings": [title],
        "package_ids": sorted({each.package_id for each in chosen}),
    }
    return Answer(data, [f"{'No longer stated' if args.remove else 'Stated'} as expected. {title}."])


def _chosen(args: Namespace, analysis: Analysis) -> list[Expectation]:
    """Return what the options state or take back, and raise if that is nothing."""
    batch_id = _batch_id(analysis, args.batch)
    package = None if args.package is None else analysis.catalog.find_package(args.package)
    offered = [
        each
        for each in (_stated(args.kind, analysis) if args.remove else _offered(args.kind, analysis))
        if batch_id in (None, each.batch_id)
        and (package is None or package.id in (each.package_id, each.batch_id))
    ]
    if offered:
        return offered
    if args.remove:
        raise AdminError("Nothing of that kind is stated as expected.", "check has a note on what is.")
    raise AdminError("There is no such finding now.", "check lists those there are.")


def _stated(kind: str, analysis: Analysis) -> list[Expectation]:
    return [each for each in analysis.preferences.expected if kind in (each.kind, Kind.AS_EXPECTED)]


def _offered(kind: str, analysis: Analysis) -> list[Expectation]:
    findings = [finding for finding in find_all(analysis) if finding.kind == kind]
    offered = [each for finding in findings for each in finding.as_expected]
    if findings and (kind == Kind.AS_EXPECTED or not offered):
        raise AdminError(
            "That finding is about no missing load that could be expected.",
            "Follow its advice, or acknowledge it without --as-expected to stop its alerts.",
        )
    return offered


def acknowledge(args: Namespace) -> Answer:
    if args.as_expected:
        return _as_expected(args)
    if args.package is not None:
        raise UsageError("--package goes with --as-expected.", "Add that, or name its batch with --batch.")
    identity, standing, batch_id = _read(args)
    chosen = {
        key: trouble.title
        for key, trouble in standing.troubles.items()
        if trouble.finding.kind == args.kind and batch_id in (None, trouble.finding.subject_id)
    }
    if not chosen:
        raise AdminError("There is no such warning or critical finding now.", "check lists those there are.")
    for key in chosen:
        if args.remove:
            for each in (key, *standing.troubles[key].outage):
                mutes.withdraw(identity, each)
        else:
            mutes.acknowledge(identity, standing, key, args.note)
    done = "No longer acknowledged" if args.remove else "Acknowledged until it gets worse"
    titles = list(chosen.values())
    return Answer({"acknowledged": not args.remove, "findings": titles}, [f"{done}: {listing(titles, 10)}."])


def silence(args: Namespace) -> Answer:
    if args.remove and args.starts:
        raise UsageError("--from does not go with --remove.", "Leave one of them out.")
    identity, standing, batch_id = _read(args)
    if args.remove:
        mutes.end_silence(identity, batch_id)
        return Answer(
            {"batch_id": batch_id, "silenced_from": None, "silenced_until": None}, ["Not silenced."]
        )
    start = args.starts or mutes.local_now().replace(tzinfo=None)
    until = args.until or start + timedelta(seconds=args.seconds)
    mutes.silence(identity, standing, batch_id, until, args.note, args.starts)
    made = mutes.load(identity).silences[-1]
    data = {"batch_id": batch_id, "silenced_from": made.starts, "silenced_until": made.until}
    return Answer(data, [made.words, made.effect])
