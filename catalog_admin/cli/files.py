"""The `snapshot` and `capture-script` commands."""

import math
from argparse import Namespace
from pathlib import Path

from catalog_admin.cli.options import AddCommand, positive_value
from catalog_admin.cli.output import Answer
from catalog_admin.cli.source import opened, progress
from catalog_admin.errors import UsageError
from catalog_admin.service import files
from catalog_admin.service.user_data.profiles import Dbms
from catalog_admin.service.user_data.store import replacing

_PRIVATE_VALUES = "include marks that are not dates, and unknown settings, which can hold a password"


def register(add: AddCommand) -> None:
    parser = add("snapshot", snapshot, "save the catalog as one file that opens anywhere")
    parser.add_argument("--out", required=True, metavar="FILE", help=f"usually NAME{files.SNAPSHOT_SUFFIX}")
    parser.add_argument(
        "--days", type=positive_value, metavar="N", help="only the last N days; all by default"
    )
    text = parser.add_mutually_exclusive_group()
    text.add_argument("--error-text", action="store_true", help="include error messages")
    text.add_argument(
        "--redact",
        action="store_true",
        help="replace names and text; not with --error-text or --private-values",
    )
    parser.add_argument("--private-values", action="store_true", help=_PRIVATE_VALUES)
    parser.add_argument("--practice", action="store_true", help="make a copy that accepts changes")

    parser = add("capture-script", capture_script, "print a SELECT-only script for a client's DBA to run")
    parser.add_argument("--out", metavar="FILE", help="write it to a file instead")
    period = parser.add_mutually_exclusive_group()
    period.add_argument(
        "--days",
        type=positive_value,
        default=files.CAPTURE_DAYS,
        metavar="N",
        help="how far back; %(default)s by default",
    )
    period.add_argument("--all", action="store_true", help="capture the whole history")
    parser.add_argument("--error-text", action="store_true", help="include error messages")
    parser.add_argument("--private-values", action="store_true", help=_PRIVATE_VALUES)


def snapshot(args: Namespace) -> Answer:
    path, contents = _out(args), files.Contents(args.days, args.error_text, args.redact, args.private_values)
    with opened(args) as session, progress() as work:
        copied = files.save_snapshot(session, path, contents, work, args.practice)
    data = {
        "path": str(path),
        "now": copied.now,
        "since": copied.since,
        "executions": copied.executions,
        "packages": copied.packages,
        "error_text": contents.error_text,
        "private_values": contents.private_values,
        "redacted": contents.redact,
        "practice": args.practice,
    }
    return Answer(data, [files.saved_words(path, copied, contents, args.practice)])


def capture_script(args: Namespace) -> Answer | None:
    days = None if args.all else math.ceil(args.days)
    script = files.capture_script(
        days, args.error_text, args.private_values, Dbms(args.dbms or Dbms.SQL_SERVER)
    )
    if args.out is not None:
        with replacing(_out(args)) as draft:
            draft.write_text(script, encoding="ascii")
        return Answer({"path": args.out, "script": script}, [f'Saved the capture script as "{args.out}".'])
    if args.format != "table":
        return Answer({"path": None, "script": script}, [])
    print(script, end="")
    return None


def _out(args: Namespace) -> Path:
    if not Path(args.out).name:
        raise UsageError("--out names no file.", "Give the file's name.")
    return Path(args.out)
