"""The table in which catalogs of 2018 and 2019 keep Data Factory's runs.

Its procedures record no package ID, and no status until a run succeeds, so the rules cannot judge its rows.
Only its last start is read, which tells whether loads are still logged there.
"""

from catalog_admin.db.tables.declaring import BIG, Home, declare
from catalog_admin.db.traits import WallTime, column

ADF = Home("", "adf", prefix="Adf")

adf_execution = declare(
    "AdfExecution",
    column("ExecutionID", BIG, key=True, required=True),
    column("StartTime", WallTime(), required=True, computed="CAST(StartTime AS DATETIME)"),
    words="the last start in adf.Execution",
    signature="ExecutionID DataFactory Pipeline TriggerName",
    captured="ExecutionID StartTime",
    home=ADF,
    rows="ExecutionID = (SELECT MAX(ExecutionID) FROM home.[Execution])",
)
