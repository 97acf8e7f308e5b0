"""Which executions a copy keeps when its period is limited."""

from catalog_admin.db.read.earlier import read_earlier
from catalog_admin.db.read.executions import ExecutionTable, first_id_since
from catalog_admin.db.read.reader import read_packages

EARLIER_RUNS = 10
first_id = first_id_since


def earlier_ids(table: ExecutionTable, first: int) -> set[int]:
    return set(read_earlier(table, read_packages(table.connection, table.layout), first, EARLIER_RUNS).rows)
