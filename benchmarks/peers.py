"""What the commands are measured against: a process that only fetches rows, or asks one query.

`python benchmarks/peers.py FILE NAME...` runs the named statements on a snapshot. It imports nothing but the
driver, and drops each page of rows as it comes, so that no program which needs those rows could be quicker.
"""

import sqlite3
import sys

# A server has no index but the execution's ID, so the two queries do without the snapshot's.
STATEMENTS = {
    "runs": """
        SELECT ExecutionID, ParentExecutionID, PackageID, ExecutionStatus, NextLoadStatus, StartTime, EndTime
        FROM Execution""",
    "counts": "SELECT ExecutionID, ObjectName, CountType, RowCount FROM RowCount",
    "lag": """
        SELECT ProjectName, PackageName, ExecutionID, StartTime, julianday(StartTime) - julianday(flagged)
        FROM (
            SELECT ExecutionID, ParentExecutionID, PackageID, ExecutionStatus, StartTime,
                lag(ExecutionStatus) OVER own AS status_before,
                lag(NextLoadStatus) OVER own AS flag,
                lag(coalesce(EndTime, StartTime)) OVER own AS flagged
            FROM Execution NOT INDEXED WINDOW own AS (PARTITION BY PackageID ORDER BY ExecutionID)
        ) JOIN Package USING (PackageID)
        WHERE flag = 'C' AND status_before IN ('S', 'C') AND ExecutionStatus IN ('S', 'C')
            AND ParentExecutionID > 0
        ORDER BY StartTime DESC""",
    "row_number": """
        SELECT ProjectName, PackageName, ExecutionID, flagged
        FROM (
            SELECT ExecutionID, ParentExecutionID, PackageID, ExecutionStatus, NextLoadStatus,
                coalesce(EndTime, StartTime) AS flagged,
                row_number() OVER (PARTITION BY PackageID ORDER BY ExecutionID DESC) AS place
            FROM Execution NOT INDEXED
        ) JOIN Package USING (PackageID)
        WHERE place = 1 AND NextLoadStatus = 'C' AND ExecutionStatus IN ('S', 'C') AND ParentExecutionID > 0
        ORDER BY flagged""",
}

if __name__ == "__main__":
    connection = sqlite3.connect(sys.argv[1])
    for name in sys.argv[2:]:
        cursor = connection.execute(STATEMENTS[name])
        while cursor.fetchmany(5000):
            pass
