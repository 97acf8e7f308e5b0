"""Runs one command, and then writes its CPU time, peak memory, statements and rows to standard error as JSON.

The peak that the system reports to a parent includes the parent's own, so the command reports it.
"""

import json
import sys
import time
from pathlib import Path

from sqlalchemy import Engine

from benchmarks._measuring import counting
from catalog_admin.launch import console

with counting(Engine) as cursors:
    code = console()
kilobytes = int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
figures = [time.process_time(), kilobytes / 1024, len(cursors), sum(cursor.rows for cursor in cursors)]
print(json.dumps(figures), file=sys.stderr)
sys.exit(code)
