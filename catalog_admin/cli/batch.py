"""The `batch` command: what the user states about a batch."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from catalog_admin.cli.batch_answer import batch_answer
from catalog_admin.cli.options import AddCommand, option_type
from catalog_admin.cli.output import Answer, say
from catalog_admin.cli.schedule_options import add_schedule_options, stated_schedule
from catalog_admin.cli.source import heading, opened, progress, read
from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Package
from catalog_admin.domain.preferences import Preferences
from catalog_admin.domain.schedule.job_links import JobLink
from catalog_admin.domain.schedule.plain import (
    parse_days_off,
    parse_time,
)
from catalog_admin.domain.schedule.stated import StatedBatch
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError


def register(add: AddCommand) -> None:
    parser = add(
        "batch",
        batch,
        "state or show a batch's schedule, days off and deadline",
        "What is not given stays as it was.",
    )
    parser.add_argument("name", metavar="NAME", help="the batch")
    add_schedule_options(parser)
    job = parser.add_argument_group("its job in SQL Server Agent").add_mutually_exclusive_group()
    job.add_argument("--job", metavar="NAME", help="the job that starts it, where that is not certain")
    job.add_argument("--no-job", dest="job", action="store_const", const="", help="none of them starts it")
    job.add_argument("--match-job", action="store_true", help="take back --job or --no-job")
    group = parser.add_argument_group("other statements")
    for option, name, help in (
        ("--except", "days_off", "a day off, or FIRST..LAST; repeatable"),
        ("--no-except", "days_on", "take back a day off, or FIRST..LAST; repeatable"),
    ):
        group.add_argument(
            option,
            dest=name,
            type=option_type(parse_days_off),
            action="append",
            default=[],
            metavar="DATE",
            help=help,
        )
    group.add_argument("--no-days-off", action="store_true", help="take back every day off")
    deadline = group.add_mutually_exclusive_group()
    deadline.add_argument(
        "--deadline", type=option_type(parse_time), metavar="HH:MM", help="when it must be done"
    )
    deadline.add_argument("--no-deadline", action="store_true", help="take back the deadline")
    retired = group.add_mutually_exclusive_group()
    retired.add_argument("--retired", action="store_true", help="it will not start again")
    retired.add_argument("--no-retired", action="store_true", help="take that back")
    for option, help in (
        ("--unsafe", "a package of it that must never load twice"),
        ("--no-unsafe", "take that back"),
    ):
        group.add_argument(option, action="append", default=[], metavar="PACKAGE", help=f"{help}; repeatable")
    group.add_argument("--forget", action="store_true", help="first take back everything stated about it")


def batch(args: Namespace) -> Answer:
    schedule = stated_schedule(args)
    with opened(args) as session:
        analysis = read(session)
        catalog = analysis.catalog
        package = catalog.find_package(args.name)
        timetable = analysis.schedules.of(package.id)
        if timetable.stated == StatedBatch():
            _refuse_a_child(catalog, package)
        if args.job:
            args.job = _known_job(args.job, package, analysis.schedules.jobs.candidates(package.id))

        members = analysis.ledger.batches[package.id].members if package.id in analysis.ledger.batches else ()
        own = [member.package for member in members]
        unsafe, safe = (
            [_own_id(catalog, own, name) for name in names] for names in (args.unsafe, args.no_unsafe)
        )

        def change(preferences: Preferences) -> Preferences:
            stated = preferences.batches.get(package.id, StatedBatch())
            changed = _changed(stated, args, schedule, catalog.now, timetable.retiring_time)
            return preferences.with_stated(package.id, **vars(changed)).with_unsafe(unsafe, safe)

        if change(analysis.preferences).batches[package.id] != timetable.stated or unsafe or safe:
            session.change_preferences(change)
            say("Saved on this computer. Nothing was written to the catalog.")
        with progress() as work:
            saved = session.with_saved_preferences(work)
        own = [each for each in own if each.id in saved.preferences.unsafe_ids]
        return batch_answer(heading(session, catalog), saved, package, own)


def _own_id(catalog: Catalog, own: Sequence[Package], name: str) -> int:
    if (package := catalog.find_package(name)) not in own:
        raise AdminError(
            f"{package.name} is not one of this batch's loads.", "The status command lists them."
        )
    return package.id


def _known_job(name: str, package: Package, candidates: Sequence[JobLink]) -> str:
    names = list(dict.fromkeys(link.job.name for link in candidates))
    if found := next((each for each in names if each.casefold() == name.strip().casefold()), None):
        return found
    raise AdminError(
        f'No job named "{name}" is seen to have a step that runs {package.name}.',
        f"These have one: {listing(names, 9)}."
        if names
        else "Test the connection, to see whether Agent is read.",
    )


def _refuse_a_child(catalog: Catalog, package: Package) -> None:
    parent = catalog.batch_of(package.id)
    if parent and parent.id != package.id and package.id not in catalog.top_runs:
        raise AdminError(
            f"{package.name} has no schedule of its own, since {parent.name} starts it.",
            f"Name the batch: {parent.full_name}.",
        )


def _changed(
    stated: StatedBatch, args: Namespace, schedule: StatedBatch | None, now: datetime, retiring_time: datetime
) -> StatedBatch:
    if args.forget:
        stated = StatedBatch()
    if schedule:
        stated = stated.with_schedule_of(schedule, now)
    days_off = frozenset() if args.no_days_off else stated.days_off
    stated = replace(stated, days_off=days_off.union(*args.days_off).difference(*args.days_on))
    if args.deadline or args.no_deadline:
        stated = replace(stated, deadline=args.deadline)
    if args.job is not None or args.match_job:
        stated = replace(stated, job=args.job)
    if args.retired or args.no_retired:
        stated = replace(stated, retired_at=retiring_time if args.retired else None)
    return stated
