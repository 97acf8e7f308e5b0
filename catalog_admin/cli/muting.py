"""The `acknowledge` and `silence` commands."""

from argparse import Namespace
from datetime import timedelta

from catalog_admin.cli.options import AddCommand, seconds_value, time_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.domain.alerts.standing import CatalogStanding, standing_of
from catalog_admin.domain.findings.kinds import Kind
from catalog_admin.domain.wording import listing
from catalog_admin.errors import AdminError
from catalog_admin.service.alerts.checking import CheckOptions
from catalog_admin.service.user_data import mutes


def register(add: AddCommand) -> None:
    acknowledging = add("acknowledge", acknowledge, "stop alerts about a finding until it gets worse")
    acknowledging.add_argument(
        "kind", choices=[str(kind) for kind in Kind], metavar="KIND", help="as check prints it"
    )
    acknowledging.add_argument("--remove", action="store_true", help="alert about it again")
    silencing = add("silence", silence, "stop alerts about a batch or catalog until a time")
    end = silencing.add_mutually_exclusive_group(required=True)
    end.add_argument("--until", type=time_value, metavar="TIME", help="on this computer's clock")
    end.add_argument(
        "--for", dest="seconds", type=seconds_value, metavar="SPAN", help="such as 90m, 4h or 2d"
    )
    end.add_argument("--remove", action="store_true", help="end the silence now")
    for parser in (acknowledging, silencing):
        parser.add_argument("--batch", metavar="NAME", help="only this batch")
        parser.add_argument("--note", default="", metavar="TEXT", help="why, for whoever sees it next")


def _read(args: Namespace) -> tuple[str, CatalogStanding, int | None]:
    """Return the catalog's identity, its standing, and the ID of the batch that is named."""
    with opened(args) as session, progress() as work:
        analysis = CheckOptions().analyse(session, work)
    if args.batch is None:
        return session.identity, standing_of(analysis), None
    package = analysis.catalog.find_package(args.batch)
    if (batch := analysis.catalog.batch_of(package.id)) and batch.id != package.id:
        raise AdminError(f"{package.name} is not a top-level batch.", f"It runs in {batch.name}.")
    return session.identity, standing_of(analysis), package.id


def acknowledge(args: Namespace) -> Answer:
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
            mutes.withdraw(identity, key)
        else:
            mutes.acknowledge(identity, standing, key, args.note)
    done = "No longer acknowledged" if args.remove else "Acknowledged until it gets worse"
    titles = list(chosen.values())
    return Answer({"acknowledged": not args.remove, "findings": titles}, [f"{done}: {listing(titles, 10)}."])


def silence(args: Namespace) -> Answer:
    identity, standing, batch_id = _read(args)
    if args.remove:
        mutes.end_silence(identity, batch_id)
    else:
        until = args.until or mutes.local_now().replace(tzinfo=None) + timedelta(seconds=args.seconds)
        mutes.silence(identity, standing, batch_id, until, args.note)
    made = mutes.load(identity).silence_of(batch_id, mutes.local_now())
    text = (
        [made.words, "A critical finding that is new or worse still alerts."] if made else ["Not silenced."]
    )
    return Answer({"batch_id": batch_id, "silenced_until": made and made.until}, text)
