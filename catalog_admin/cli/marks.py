"""The `marks` and `volumes` commands. `set-mark` is with the other changes."""

from argparse import ArgumentTypeError, Namespace
from typing import Any

from catalog_admin.cli.gaps import find_load
from catalog_admin.cli.options import AddCommand, positive_value
from catalog_admin.cli.output import Answer, TextTable, table_of
from catalog_admin.cli.source import heading, opened, progress
from catalog_admin.domain.catalog.rows import Feature, MarkMove
from catalog_admin.domain.changes.marks import find_mark
from catalog_admin.domain.volumes import words
from catalog_admin.domain.volumes.expected import StatedRows
from catalog_admin.domain.volumes.series import Volume
from catalog_admin.service import volumes
from catalog_admin.service.columns.volumes import MARK_COLUMNS, VOLUME_COLUMNS, move_columns
from catalog_admin.service.volumes import MarkRow

_MARKS_PRINTED = ("Mark", "Package", "Object", "Name", "Value", "Moved", "Run", "State")
_MARK_KEYS = "mark_id system object name value previous_value execution_id package_id moved_at package state"
_MOVE_KEYS = "value previous_value execution_id package_id moved_at"
_VOLUME_KEYS = "execution_id started_at rows counted usual_rows low_rows high_rows thin rows_set_aside"


def register(add: AddCommand) -> None:
    parser = add("marks", list_marks, "list the high-water marks, or the history of one")
    parser.add_argument("id", nargs="?", type=int, metavar="ID", help="show this mark with its moves")

    parser = add("volumes", list_volumes, "list the rows that a package moved, and what was expected")
    parser.add_argument("--package", required=True, metavar="NAME", help="the package")
    parser.add_argument(
        "--days",
        type=positive_value,
        default=volumes.VOLUME_DAYS,
        metavar="N",
        help="how far back; %(default)s by default",
    )
    parser.add_argument("--least", type=_rows_value, metavar="ROWS", help="state that a smaller load is thin")
    parser.add_argument(
        "--most", type=_rows_value, metavar="ROWS", help="state that a larger load is too much"
    )
    parser.add_argument(
        "--full-load", action="store_true", help="state that each load replaces the rows of the one before"
    )
    parser.add_argument(
        "--forget", action="store_true", help="drop what was stated, and learn the limits again"
    )


def _rows_value(text: str) -> int:
    if not text.isdecimal() or len(text) > 15:
        raise ArgumentTypeError("give a whole number of rows, 0 or more")
    return int(text)


def list_marks(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        analysis = session.latest(work)
        catalog, rows, moves = analysis.catalog, volumes.mark_rows(session, analysis, work), None
        if args.id is not None:
            mark = find_mark(catalog, args.id)
            rows = [row for row in rows if row.status.mark is mark]
            moves = volumes.mark_history(session, mark.id, work)
    statuses = [row.status for row in rows]
    faults = [
        f"Mark {s.mark.id}: {said} {words.cure_words(s)}" for s in statuses if (said := words.state_words(s))
    ]
    notes = list(filter(None, [words.marks_lacking_words(catalog)]))
    data = {"marks": list(map(_mark_data, rows)), "notes": notes}
    text: list[str | TextTable] = [heading(session, catalog)]
    if rows:
        text.append(table_of(MARK_COLUMNS, rows, _MARKS_PRINTED))
    if moves is None:
        text += [words.marks_words(catalog, statuses), *faults, *notes]
        return Answer(data, text, "marks", _MARK_KEYS.split())
    text.append(table_of(move_columns(lambda: catalog), moves) if moves else "No move of it is on record.")
    data["moves"] = list(map(_move_data, moves))
    return Answer(data, [*text, *faults, *notes], "moves", _MOVE_KEYS.split())


def list_volumes(args: Namespace) -> Answer:
    with opened(args) as session, progress() as work:
        package = session.latest(work).catalog.find_package(args.package)
        if args.forget or args.full_load or args.least is not None or args.most is not None:
            find_load(session.latest(work).catalog, args.package)
            kept = StatedRows() if args.forget else session.preferences().rows.get(package.id, StatedRows())
            least, most = (
                (kept.least if args.least is None else args.least),
                (kept.most if args.most is None else args.most),
            )
            stated = StatedRows(least, most, args.full_load or kept.is_full_load)
            session.change_preferences(volumes.stating_rows(package.id, stated))
            session.with_saved_preferences(work)
        found = volumes.package_volumes(session, package.id, args.days, work)
    catalog = found.catalog
    notes = list(filter(None, [words.lacking_words(catalog, Feature.ROW_COUNTS, Feature.SET_ASIDE)]))
    return Answer(
        {
            "package_id": package.id,
            "package": package.name,
            "least_rows": found.stated.least,
            "most_rows": found.stated.most,
            "full_load": found.stated.is_full_load,
            "loads": list(map(_volume_data, found.rows)),
            "notes": notes,
        },
        [
            heading(session, catalog),
            *([table_of(VOLUME_COLUMNS, found.rows)] if found.rows else []),
            words.package_words(catalog, package, found.rows),
            *["It is stated to be a full load."] * found.stated.is_full_load,
            *notes,
        ],
        "loads",
        _VOLUME_KEYS.split(),
    )


def _mark_data(row: MarkRow) -> dict[str, Any]:
    mark = row.status.mark
    return {
        "mark_id": mark.id,
        "system": mark.system,
        "object": mark.object_name,
        "name": mark.name,
        "value": mark.value,
        "previous_value": mark.previous_value,
        "execution_id": mark.execution_id,
        "package_id": mark.package_id,
        "moved_at": row.moved_at,
        "package": row.status.package and row.status.package.name,
        "state": row.status.state.name.lower(),
    }


def _move_data(move: MarkMove) -> dict[str, Any]:
    values = (move.value, move.previous_value, move.execution_id, move.package_id, move.time)
    return dict(zip(_MOVE_KEYS.split(), values, strict=True))


def _volume_data(volume: Volume) -> dict[str, Any]:
    band = volume.band
    return {
        "execution_id": volume.run.id,
        "started_at": volume.start,
        "rows": volume.rows,
        "counted": volume.is_counted,
        "usual_rows": band and round(band.usual),
        "low_rows": band and round(band.low),
        "high_rows": None if band is None or band.high is None else round(band.high),
        "thin": volume.is_thin,
        "rows_set_aside": volume.set_aside,
        "high": volume.is_high,
        "holiday": volume.is_holiday,
        "object": volume.object_name or None,
    }
