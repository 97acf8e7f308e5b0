"""How long it takes to group 200,000 error rows, and what a refresh then reads of them."""

import csv
import tempfile
import time
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks._measuring import counting, machine
from catalog_admin.service.failures import failure_report
from catalog_admin.service.opening import open_target
from catalog_admin.work import Work

BATCHES, NIGHTS, CHILDREN, ERRORS_EACH = 20, 1000, 3, 20  # Every second night fails.
TEXT = (
    'An OLE DB record is available.  Source: "SQL Server"  Hresult: 0x80004005  Description: '
    "\"Cannot insert duplicate key in object 'stg.Table_{}'. The duplicate key value is ({}).\"."
)


def write_catalog(folder: Path) -> None:
    runs: list[tuple[object, ...]] = []
    errors: list[tuple[object, ...]] = []
    for night in range(NIGHTS):
        start = datetime(2024, 1, 1, 1) + timedelta(night)
        for batch in range(BATCHES):
            top = len(runs) + 1
            for child in range(CHILDREN + 1):
                codes = "SP" if night % 2 else "FR" if child in (0, CHILDREN) else "SC"
                begun = start + timedelta(minutes=10 * max(child - 1, 0))
                ended = begun + timedelta(minutes=9 if child else 10 * CHILDREN)
                runs.append((top + child, top if child else -1, 10 * batch + child, *codes, begun, ended))
            for at in range(0 if night % 2 else ERRORS_EACH):
                run = top if at % 2 else top + CHILDREN
                errors.append((len(errors) + 1, run, -1071636471, TEXT.format(night % 100, len(errors))))
    tables = {
        "Execution": (
            "ExecutionID ParentExecutionID PackageID ExecutionStatus NextLoadStatus StartTime EndTime",
            runs,
        ),
        "ExecutionError": ("ExecutionErrorID ExecutionID ErrorCode ErrorDescription", errors),
        "Package": (
            "PackageID ProjectName PackageName",
            [(id, "DW", f"P{id}") for id in range(10 * BATCHES)],
        ),
        "Configurations": (
            "ConfigurationCode ConfigurationKey ConfigurationValue",
            [("BimlFlex", "UseGETUTCDATE", "N")],
        ),
    }
    for name, (header, rows) in tables.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([header.split(), *rows])


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder:
        write_catalog(Path(folder))
        with closing(open_target(Path(folder), Work())) as session:
            session.read(Work()).worked_out()
            for title, search in (("First time", ""), ("After a refresh", ""), ("Search", "Table_42")):
                session.refresh(Work()).worked_out()
                began, cpu = time.perf_counter(), time.process_time()
                with counting(session.source.engine) as cursors:
                    report = failure_report(session, None, search, Work())
                used = time.process_time() - cpu
                print(
                    f"{title}: {time.perf_counter() - began:.2f} s ({used:.2f} s of CPU), "
                    f"{len(cursors)} statements, {len(report.failures):,} failures, "
                    f"{len(report.causes)} causes"
                )


if __name__ == "__main__":
    main()
