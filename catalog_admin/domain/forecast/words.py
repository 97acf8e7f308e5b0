"""The forecast in words: a sentence for the catalog, and the reasons for one package."""

from collections import Counter
from collections.abc import Sequence

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.flags import flag_source, flag_source_words, never_finished
from catalog_admin.domain.catalog.rows import Status
from catalog_admin.domain.catalog.settings import RETRY_LIMIT
from catalog_admin.domain.catalog.times import hours_between
from catalog_admin.domain.forecast.now import PackageStatus
from catalog_admin.domain.forecast.outlook import Outlook
from catalog_admin.domain.start import StartAction
from catalog_admin.domain.wording import ago, count, listing, moment


def summary(
    catalog: Catalog, found: Sequence[PackageStatus], outlook: Outlook | None, *, brief: bool = False
) -> str:
    """Return what the next scheduled starts will do, worst first. With no outlook, starts at once.

    `brief` leaves out the other packages where some will skip.
    """
    if not found:
        return "This catalog has no packages yet. They appear when a load first logs to it."
    coming = {s.package.id: outlook.coming_start(s) if outlook else s.next_start for s in found}
    running = sum(status.running for status in found) if outlook else 0
    others = _other_starts(Counter(coming.values()), running)
    rest = f" Of the others, {listing(others, 6)}." if others and not brief else ""
    skipping = [status for status in found if coming[status.package.id] == StartAction.SKIP and status.flag]
    if not skipping:
        return "No package will skip its next start." + (f" {listing(others, 6)}." if others else "")
    cause = _skipping_cause(catalog, skipping)
    their = "its" if len(skipping) == 1 else "their"
    return f"{count(len(skipping), 'package')} will skip {their} next start.{cause}{rest}"


def _other_starts(starts: Counter[StartAction], running: int) -> list[str]:
    """Return how many packages will do each thing but run or skip."""
    disabled = starts[StartAction.DISABLED]
    kinds = (
        (starts[StartAction.ABORT], "will abort"),
        (starts[StartAction.FAIL], "will fail"),
        (starts[StartAction.RETRY], "will retry"),
        (starts[StartAction.EXPIRED], "will run on an expired flag"),
        (running, "is running" if running == 1 else "are running"),
        (disabled, "is disabled" if disabled == 1 else "are disabled"),
    )
    return [f"{number:,} {words}" for number, words in kinds if number]


def _skipping_cause(catalog: Catalog, skipping: Sequence[PackageStatus]) -> str:
    """Return a space and a sentence on the failure that left most of the flags, if one did."""
    sources = Counter(flag_source(catalog, status.flag) for status in skipping if status.flag)
    source, flags = sources.most_common(1)[0]
    hours = hours_between(source.last_time, skipping[0].at)
    if source.status != Status.FAILED or hours is None or hours < 0:
        return ""
    share = "" if flags == len(skipping) else f" and flagged {flags:,} of them"
    return f" {catalog.packages[source.package_id].name} failed {ago(hours)}{share}."


def reasons(catalog: Catalog, status: PackageStatus) -> list[str]:
    """Return why the next start will do what it does, and what follows."""
    said = [_main_reason(catalog, status)]
    run = status.unfinished
    if run and run.id in catalog.ssisdb:
        said.append(f"SSISDB shows run {run.id} as {catalog.ssisdb[run.id].state}.")
    elif run and status.stuck:
        said.append(f"Run {run.id} has been open far longer than usual and was probably killed.")
    elif run and run.is_open:
        said.append(f"Run {run.id} seems to be running still; the forecast changes when it ends.")
    if status.next_start == StartAction.SKIP and status.flag and never_finished(status.flag):
        said.append("That run never finished, so the skip steps over work that was not done.")
    if (
        run
        and run.status == Status.EXECUTING
        and any(r.status == Status.EXECUTING for r in catalog.ancestors(run))
    ):
        said.append("If its batch starts first, the batch aborts and flags this package, which then skips.")
    if status.next_start == StartAction.DISABLED and status.failed:
        said.append("Its last run failed, and one disabled start will lose the retry.")
    if status.batch and status.batch != status.package and not status.batch.enabled:
        said.append(f"Its batch {status.batch.name} is disabled and will not start it.")
    return said


def _main_reason(catalog: Catalog, status: PackageStatus) -> str:
    start, run = status.next_start, status.unfinished
    if start == StartAction.DISABLED:
        return "It is disabled: a start does nothing and reports success."
    if run and start == StartAction.ABORT:
        return f"Run {run.id} is still recorded as executing, so a start aborts and loads nothing."
    if run and start == StartAction.FAIL:
        return (
            f"Run {run.id} is still recorded as executing, and {RETRY_LIMIT} is no number, so a start fails."
        )
    if run and start == StartAction.RUN and run.status == Status.EXECUTING:
        return f"Run {run.id} is recorded as executing, but the retry limit is reached: a start goes ahead."
    if start == StartAction.RETRY:
        return "Its last run failed, so a start retries or rolls back. A retry never expires."
    if status.flag is None:
        return "No flag is waiting." if status.latest else "It has never run."
    flag = f"The flag from {flag_source_words(catalog, status.flag)}"
    if status.flag_expires_at is None:
        return f"{flag} never expires: a start will load nothing and report success."
    if start == StartAction.EXPIRED:
        return f"{flag} expired at {moment(status.flag_expires_at)}, so a start loads as usual."
    until = moment(status.flag_expires_at)
    return f"{flag} holds until {until}: a start before then loads nothing and reports success."
