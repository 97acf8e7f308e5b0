"""The load that `watch` and `settings` put on a PostgreSQL of our own, by its own counters.

`python -m benchmarks.postgresql [SCALE]` gives it 300,000 times SCALE runs of a 5-minute batch. Each load
has two row counts, an activity row and a move of its mark. No table has an index but its primary key.
"""

import os
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime

from sqlalchemy import event

from benchmarks.histories import FREQUENT, NOW, history
from catalog_admin.db import tables
from catalog_admin.db.server.address import Encryption
from catalog_admin.service.alerts.checking import Checker, CheckOptions
from catalog_admin.service.opening import open_target
from catalog_admin.work import Work
from tests.postgresql.catalog import Database
from tests.postgresql.cluster import PASSWORD, PROGRAMS, running

RUNS = 300_000
ROUNDS = 3  # after one more run of the batch each. The worst counts.
# Every tenth mark is set to the value that it had, as when its source is quiet.
_LOG = """
INSERT INTO bfx.execution SELECT * FROM planned_runs WHERE {runs} ORDER BY 1;
INSERT INTO bfx.row_count SELECT * FROM planned_counts WHERE {runs} ORDER BY 1;
INSERT INTO bfx.execution_activity SELECT execution_id, package_id, 'Started', start_time
    FROM planned_runs WHERE {runs} ORDER BY 1;
INSERT INTO bfx.audit_config_variable
    SELECT execution_id, 'Source', 'Table_' || package_id, 'LastId', CASE mod(package_id, 10) WHEN 0 THEN 1
        ELSE execution_id END, execution_id, 1, end_time
    FROM planned_runs WHERE {runs} AND parent_execution_id > 0 ORDER BY 1;
DELETE FROM bfx.config_variable;
INSERT INTO bfx.config_variable
    SELECT DISTINCT ON (object_name) CAST(substr(object_name, 7) AS integer), system_name, object_name,
        variable_name, variable_value, execution_id, previous_value
    FROM bfx.audit_config_variable WHERE audit_config_variable_id > {last} - 500
    ORDER BY object_name, execution_id DESC
"""
_PLAN = """
CREATE TABLE planned_runs AS SELECT execution_id, parent_execution_id, package_id, execution_status,
    next_load_status, start_time + interval '{0} s' AS start_time, end_time + interval '{0} s' AS end_time
    FROM bfx.execution;
CREATE TABLE planned_counts AS SELECT execution_id, object_name, count_type, row_count FROM bfx.row_count;
TRUNCATE bfx.execution, bfx.row_count
"""


def plan(database: Database, runs: int) -> list[int]:
    """Put a history that ends now beside the catalog, and return the first ID of each run of its batch."""
    with closing(history(FREQUENT, runs)) as source, source.connect(Work()) as connection:
        for table in tables.DECLARED:
            database.create(table)
            database.load(table, table.c.keys(), connection.exec_driver_sql(f"SELECT * FROM {table.name}"))
    database.run(_PLAN.format((datetime.now(UTC).replace(tzinfo=None) - NOW).total_seconds()))
    tops = database.run("SELECT execution_id FROM planned_runs WHERE parent_execution_id < 0 ORDER BY 1")
    return [id for (id,) in tops]


def log(database: Database, first: int, below: int) -> None:
    database.run(_LOG.format(runs=f"execution_id BETWEEN {first} AND {below - 1}", last=below))


def report_watch(database: Database, tops: list[int]) -> None:
    with closing(Checker(database.profile(encryption=Encryption.TRUST), CheckOptions())) as checker:

        def scanned() -> int:
            before = database.rows_scanned()
            return database.rows_scanned(checker.check()[0].source) - before

        full, quiet, busy = scanned(), [scanned()], []
        for first, below in zip(tops[-ROUNDS - 1 :], tops[-ROUNDS:], strict=False):
            log(database, first, below)
            busy.append(scanned())
            quiet.append(scanned())
    for work, rows in (("quiet", max(quiet)), ("after one run of the batch", max(busy))):
        print(
            f"| A round of `watch` on PostgreSQL, {work} | {rows:,} rows scanned | {full:,} in a full read |"
        )


def report_settings(database: Database) -> None:
    fetched = []
    with closing(open_target(database.profile(encryption=Encryption.TRUST), Work(), PASSWORD)) as session:
        event.listen(
            session.source.engine, "after_cursor_execute", lambda *on: fetched.append(on[1].rowcount)
        )
        rows = len(session.settings(Work()).settings.rows)
    print(
        f"| `settings` on PostgreSQL, once connected | {sum(fetched):,} rows fetched | {rows} in its table |"
    )


def main(scale: float = 1) -> None:
    if not PROGRAMS.is_dir():
        sys.exit("Debian's postgresql package is not installed.")
    with tempfile.TemporaryDirectory() as home, running() as cluster:
        os.environ.update(CATALOG_ADMIN_HOME=home, CATALOG_ADMIN_PASSWORD=PASSWORD)
        with closing(Database(cluster, "postgres")) as database:
            tops = plan(database, int(RUNS * scale))
            log(database, 0, tops[-ROUNDS - 1])
            database.run("VACUUM ANALYZE")
            report_watch(database, tops)
            report_settings(database)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
