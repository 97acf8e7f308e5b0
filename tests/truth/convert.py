"""Hands an estate's rows to the product, as a read of the whole catalog would."""

from catalog_admin.domain.catalog.catalog import Catalog
from catalog_admin.domain.catalog.rows import Activity, Execution, Feature, Package
from catalog_admin.domain.catalog.settings import Setting, Settings
from tests.truth.story import DAY


def to_catalog(estate):
    story, procedures, wall = estate.story, estate.procedures, estate.story.wall
    packages = {
        job.id: Package(
            job.id,
            f"Project_{batch.job.id}",
            job.name,
            is_adf=batch.is_adf,
            enabled=job.id not in procedures.disabled,
            retry_count=procedures.retry_counts[job.id],
            declared_as_batch=bool(job.lanes),
        )
        for batch in story.batches
        for job in batch.job.family()
    }
    executions = [
        Execution(
            row.id,
            row.parent.id if row.parent else None,
            row.package_id,
            row.status,
            row.next_load,
            wall(row.start),
            wall(row.end) if row.end else None,
            f"00000000-0000-4000-8000-{row.id:012}" if packages[row.package_id].is_adf else None,
        )
        for row in estate.rows
    ]
    expired = [row for row in estate.rows if row.did == "expired" and "ExecutionActivity" in story.tables]
    return Catalog(
        now=wall(story.now),
        packages=packages,
        executions=executions,
        settings=_settings(story),
        counted=frozenset(row.id for row in estate.rows if _keeps_count(story, row)),
        expiries={row.id: Activity(row.id, "Restart flags expired", wall(row.start)) for row in expired},
        features=frozenset({Feature.ENABLED, Feature.PACKAGE_TYPE, *map(Feature, story.tables)}),
    )


def _keeps_count(story, row):
    if "RowCount" not in story.tables or row.rows_moved is None:
        return False
    return not story.cleans_up or (row.rows_moved > 0 and story.now - row.end <= 90 * DAY)


def _settings(story):
    values = {"UseGETUTCDATE": "Y" if story.logs_utc else "N"}
    if story.retry_limit is not None:
        values["PackageRetryLimit"] = str(story.retry_limit)
    if story.expiry is not None:
        values["RestartFlagExpiryHours"] = story.expiry
        values["PreserveSkippedExecutionStatus"] = "Y" if story.preserves_skips else "N"
    return Settings(tuple(Setting("BimlFlex", key, value) for key, value in values.items()))
