"""Prints the table of docs/performance.md, in Markdown. It needs Linux, and makes its catalogs afresh."""

import argparse
import compileall
import os
import platform
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PARTS = ("commands", "window", "reload", "postgresql")


def main() -> int:
    parser = argparse.ArgumentParser("dev.py bench", description=__doc__)
    parser.add_argument("part", choices=PARTS, nargs="?", help="run this part alone")
    parser.add_argument("--scale", type=float, default=1, help="the share of the full size, such as 0.05")
    args = parser.parse_args()
    if sys.platform != "linux":
        parser.error("CPU time and memory are measured as Linux reports them.")
    if args.scale < 0.02:
        parser.error("The scale must be 0.02 or more.")
    root, began, failed = Path(__file__).parents[1], time.monotonic(), []
    compileall.compile_dir(root / "catalog_admin", quiet=1)  # as installing does
    print(f"{platform.platform()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}\n")
    print("| Work | Cost | Against |\n|---|---|---|", flush=True)
    for part in [args.part] if args.part else PARTS:
        with tempfile.TemporaryDirectory() as home:  # which also holds the part's catalogs
            words = [sys.executable, "-m", f"benchmarks.{part}", str(args.scale)]
            if subprocess.call(words, cwd=root, env=os.environ | {"CATALOG_ADMIN_HOME": home}):
                failed.append(part)
    print(f"\nThat took {(time.monotonic() - began) / 60:.1f} minutes.", *(f"{p} failed." for p in failed))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
