"""The tables of runs that a catalog can have beside the one that is read.

Catalogs of 2018 and 2019 keep Data Factory's runs in `adf.Execution`, with no package ID, and no status until
a run succeeds. An upgraded catalog can keep `ssis.Execution`, and a login may see only that and not
`bfx.Execution`. Only the last run of each is read, which tells whether loads are still logged there.
In a copy, a run without a start stands for a table that could not be read.
"""

from catalog_admin.db.tables.declaring import BIG, Home, declare
from catalog_admin.db.traits import WallTime, column

_ALIKE = "ExecutionID ParentExecutionID NextLoadStatus"  # as the one that is read, which wins a tie
_SIGNATURES = {"adf": "ExecutionID DataFactory Pipeline TriggerName", "ssis": _ALIKE, "bfx": _ALIKE}

UNREAD = {
    schema: declare(
        f"{schema.title()}Execution",
        column("ExecutionID", BIG, key=True, required=True),
        column("StartTime", WallTime(), required=True, computed="CAST(StartTime AS DATETIME)"),
        words="the last start in any other table of executions",
        signature=signature,
        captured="ExecutionID StartTime",
        home=Home("", schema, prefix=schema.title()),
        rows="ExecutionID = (SELECT MAX(ExecutionID) FROM home.[Execution])",
    )
    for schema, signature in _SIGNATURES.items()
}
