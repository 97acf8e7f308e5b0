"""The SQL that both the program and its psql scripts run."""

from typing import Any

from sqlalchemy import Boolean, Column, String

from catalog_admin.db.traits import WallTime

BATCH_START = "BatchStartTime"  # a column of the runs that only `ZONE` reads

COLUMNS = """\
SELECT lower(nspname) AS home, nspname::text AS schema_name,
    replace(lower(relname), '_', '') AS whole, relname::text AS table_name,
    replace(lower(attname), '_', '') AS part, attname::text AS column_name,
    has_schema_privilege(n.oid, 'USAGE') AND has_table_privilege(c.oid, 'SELECT') AS is_readable,
    CASE WHEN lower(nspname) = 'archive' AND lower(relname) = 'execution'
        THEN relkind <> 'r' OR pg_relation_size(c.oid) > 0 END AS holds_archived_runs
FROM pg_namespace n JOIN pg_class c ON relnamespace = n.oid JOIN pg_attribute ON attrelid = c.oid
WHERE lower(nspname) IN ('bfx', 'admin', 'archive')
    AND relkind IN ('r', 'p', 'v', 'f') AND attnum > 0 AND NOT attisdropped"""
# The catalog stores a wall time as if it were in the loader's zone. A top-level run also has that time
# without a zone, as its batch's start, which shows the zone to read it back in. No row means that none fits.
ZONE = """\
SELECT zone FROM (
    SELECT CASE setrole WHEN 0 THEN 1 ELSE 3 END, substr(pair, 10)
    FROM pg_db_role_setting, unnest(setconfig) AS pair
    WHERE pair ~* '^timezone=(?!interval)[a-z<]'
        AND setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
    UNION SELECT 2, current_setting('log_timezone')
    UNION SELECT 4, reset_val FROM pg_settings WHERE name = 'TimeZone'
    UNION SELECT 5, 'UTC'
) AS zones (rank, zone), (
    SELECT started, wall FROM (
        SELECT {parent}, CAST({start} AS timestamptz), {batch_start}
        FROM {runs} ORDER BY {id} DESC LIMIT 20000
    ) AS newest (parent, started, wall) WHERE coalesce(parent, 0) <= 0 AND wall IS NOT NULL LIMIT 20
) AS tops
WHERE started AT TIME ZONE zone BETWEEN wall - interval '5 minutes' AND wall + interval '5 minutes'
GROUP BY rank, zone ORDER BY count(*) DESC, rank, zone LIMIT 1"""
PAUSE_SECONDS = 0.02  # between two tries for a lock
# The open transactions that have written to some tables, which no read can see into.
WRITERS = """\
SELECT virtualtransaction FROM pg_locks
WHERE mode = 'RowExclusiveLock' AND granted AND pid IS DISTINCT FROM pg_backend_pid() AND relation IN ({})
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""


def as_declared(column: Column[Any], stored: str) -> str:
    """Return the SQL that reads a stored column as its declared type, whatever type it has."""
    if isinstance(column.type, WallTime):
        return f"CAST({stored} AS timestamp)"
    if isinstance(column.type, Boolean):
        return f"(CAST({stored} AS integer) <> 0)"
    if isinstance(column.type, String):  # SQL Server compares codes without case.
        return f"upper({stored})" if column.type.length == 1 else f"CAST({stored} AS text)"
    return stored
