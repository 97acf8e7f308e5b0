"""The start rule: what the catalog decides when a package starts."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from enum import StrEnum

from catalog_admin.domain.catalog.rows import DATA_FACTORY, Execution, NextLoad, Package, Status


class StartAction(StrEnum):
    RUN = "run"
    SKIP = "skip"
    RETRY = "retry"
    EXPIRED = "expired"
    DISABLED = "disabled"
    ABORT = "abort"
    FAIL = "fail"  # it meets an executing row, and the retry limit is no number


LOADING = (StartAction.RUN, StartAction.RETRY, StartAction.EXPIRED)  # the starts that go on to do their work


def executing_rows(package: Package, runs: Sequence[Execution]) -> list[Execution]:
    """Return the rows that make the catalog think that the package is still running."""
    executing = [run for run in runs if run.status == Status.EXECUTING]
    return [run for run in executing if run == runs[-1] or package.engine_of(run) != DATA_FACTORY]


def expires_at(flag: Execution, expiry_hours: int) -> datetime | None:
    """Return the last moment at which the flag holds, or None if it never expires."""
    since, life = flag.last_time, timedelta(hours=expiry_hours)
    if since is None or expiry_hours <= 0 or datetime.max - since < life:
        return None
    return since + life


def has_expired(flag: Execution, at: datetime, expiry_hours: int) -> bool:
    deadline = expires_at(flag, expiry_hours)
    return deadline is not None and at > deadline


def decide(
    package: Package, runs: Sequence[Execution], at: datetime, expiry_hours: int, retry_limit: float | None
) -> StartAction:
    """Return what a start at `at` does, given the package's rows by rising ID."""
    if not package.enabled:
        return StartAction.DISABLED
    if executing_rows(package, runs):
        if retry_limit is None:
            return StartAction.FAIL
        return StartAction.ABORT if package.retry_count + 1 < retry_limit else StartAction.RUN
    if runs and runs[-1].asks_for_retry:
        return StartAction.RETRY
    if runs and runs[-1].next_load == NextLoad.SKIP:
        return StartAction.EXPIRED if has_expired(runs[-1], at, expiry_hours) else StartAction.SKIP
    return StartAction.RUN
