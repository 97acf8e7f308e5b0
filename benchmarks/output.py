"""How much processor time 20,000 rows take to print as a table, against the same rows as JSON."""

import io
import os
import time
import timeit
from contextlib import redirect_stdout
from datetime import datetime, timedelta

from catalog_admin.cli.output import Answer, TextTable, emit

HEADERS = ("Execution", "Project", "Package", "Started", "Status", "Flag age", "Silent", "Cause")


class Terminal(io.StringIO):
    def isatty(self) -> bool:
        return True


def answer(name: str) -> Answer:
    rows = [
        (
            n,
            f"Project_{n % 50:02}",
            f"{name}_{n % 5000:04}",
            f"{datetime(2026, 1, 1) + timedelta(minutes=7 * n):%Y-%m-%d %H:%M}",
            "Skipped (C)",
            f"{n % 480 / 10} h",
            "Yes" if n % 7 else "",
            f"Execution {n // 100} of its batch failed",
        )
        for n in range(20_000)
    ]
    return Answer(
        {"rows": [dict(zip(HEADERS, row, strict=True)) for row in rows]}, [TextTable(HEADERS, rows)]
    )


def seconds(answer: Answer, format: str, columns: int = 0) -> float:
    def print_it() -> None:
        with redirect_stdout(Terminal() if columns else io.StringIO()):
            emit(answer, format)

    os.environ["COLUMNS"] = str(columns)
    return min(timeit.repeat(print_it, timer=time.process_time, number=1, repeat=5))


if __name__ == "__main__":
    for name in ("Load", "日本語"):
        rows = answer(name)
        as_json = seconds(rows, "json")
        print(f"Names like {name}: JSON {as_json:.2f} s")
        for columns in (0, 160, 100, 50):
            taken, where = seconds(rows, "table", columns), f"{columns} columns" if columns else "a pipe"
            print(f"  table to {where}: {taken:.2f} s, {taken / as_json:.1f} times JSON")
