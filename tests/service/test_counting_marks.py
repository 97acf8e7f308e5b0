"""Reading how far the marks that count rows rose."""

from dataclasses import replace

from catalog_admin.db.read.logs import Logs
from catalog_admin.domain.catalog.rows import Mark, MarkMove, RowCount
from catalog_admin.service.volume_reader import VolumeReader
from catalog_admin.work import Work
from tests.support import catalog_of, row


def test_only_a_counting_mark_is_read_and_it_is_followed_through_a_jump(serve):
    runs = [row(id, 1 + id % 2, start=12 * id) for id in range(1, 13)]
    values = {run.id: 100 * (run.id // 2) + 5000 * (run.id == 12) for run in runs}
    moves = [
        MarkMove(r.package_id, str(values[r.id]), str(values.get(r.id - 2, 0)), r.id, 0, None) for r in runs
    ]

    def until(id):
        marks = [
            Mark(
                m.mark_id,
                "ERP",
                f"T{m.mark_id}",
                "Last",
                m.value,
                m.previous_value,
                m.execution_id,
                m.mark_id,
            )
            for m in (moves[id - 1], moves[id - 2])
        ]
        return replace(catalog_of(*runs[:id]), marks=marks)

    counts = [RowCount(run.id, "", "Select", 100 if run.package_id == 1 else 40) for run in runs]
    reader = VolumeReader(serve(until(12), row_counts=counts, mark_moves=moves).open().source)
    assert set(reader.read(until(10), Logs(), Work()).rises) >= {2, 4, 6, 8, 10}
    assert dict(reader.read(until(12), Logs(), Work()).rises) == {
        2: 100,
        4: 100,
        6: 100,
        8: 100,
        10: 100,
        12: 5100,
    }
