"""A folder of clean exports, saved again in the other forms that people send."""

import json
from datetime import datetime

import xlsxwriter

from tests.db.files.test_exports import TIME, quoted, rows_of, ruled


def tables_in(folder):
    return {file.stem: rows_of(file) for file in sorted(folder.glob("*.csv"))}


def typed(field):
    if field == "NULL":
        return None
    return int(field) if field.lstrip("-").isdigit() else field


def objects(rows):
    return [dict(zip(rows[0], map(typed, row), strict=True)) for row in rows[1:]]


def as_json(folder, path):
    tables = {name: objects(rows) for name, rows in tables_in(folder).items()}
    path.write_text(json.dumps(tables, indent=1), encoding="utf-8")
    return path


def write_workbook(path, sheets, corner=(0, 0)):
    options = {"strings_to_formulas": False, "default_date_format": "mm:ss.0"}
    with xlsxwriter.Workbook(path, options) as book:
        book.set_properties({"created": datetime(2026, 6, 14)})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows, corner[0]):
                sheet.write_row(number, corner[1], row)
    return path


def cells(rows):
    """The rows with numbers and times as Excel holds them."""
    return [
        [datetime.fromisoformat(f) if TIME.fullmatch(f) else f if f == "NULL" else typed(f) for f in row]
        for row in rows
    ]


def as_workbook(folder, path):
    return write_workbook(path, {name: cells(rows) for name, rows in tables_in(folder).items()})


def as_one_file(folder, path, save=lambda rows: ruled(rows, ",", False)):
    path.write_bytes("".join(map(save, tables_in(folder).values())).encode())
    return path


def as_view(folder, path, save=quoted):
    tables = {name: objects(rows) for name, rows in tables_in(folder).items()}
    packages = {package["PackageID"]: package for package in tables["Package"]}
    rows = []
    for run in tables["Execution"]:
        package = packages[run["PackageID"]]
        errors = [error for error in tables["ExecutionError"] if error["ExecutionID"] == run["ExecutionID"]]
        rows += [
            {
                **{name: run[name] for name in ("ExecutionID", "PackageID")},
                "PackageName": package["PackageName"],
                "ParentPackageID": package["ParentPackageID"] or package["PackageID"],
                "PackageType": "Batch" if package["IsBatch"] else "Child",
                "ExecutionStatusCode": run["ExecutionStatus"],
                "ExecutionStatus": "In words",
                "ExecutionDate": run["StartTime"][:10],
                "NextLoadStatusCode": run["NextLoadStatus"],
                "NextLoadStatus": "In words",
                **{name: run[name] for name in ("StartTime", "EndTime")},
                **{name: error.get(name) for name in ("ErrorCode", "ErrorDescription")},
                "ParentExecutionID": run["ParentExecutionID"],
                "ExecutionGUID": None if package["PackageType"] == "ADF" else "A-GUID",
            }
            for error in errors or [{}]
        ]
    texts = [["NULL" if value is None else str(value) for value in row.values()] for row in rows]
    path.write_bytes(save([list(rows[0]), *texts]).encode())
    return path
