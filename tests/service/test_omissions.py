import pytest

from catalog_admin.domain.catalog.rows import LoggedError
from tests.support import catalog_of, row, write_export


def test_data_factory_runs_in_a_table_of_their_own_are_said_to_be_left_out(serve, cli):
    served = serve(catalog_of(row(1, 1)))
    served.database.execute("CREATE SCHEMA adf\nGO\nCREATE TABLE adf.Execution (ExecutionID BIGINT)")

    def is_said():
        return "adf.Execution" in cli("status", *served.options()).err

    assert not is_said()
    served.database.execute("INSERT adf.Execution VALUES (1)")
    assert is_said()
    served.responder.logins["app"].denied.add(("SELECT", "adf.Execution"))
    assert is_said()


@pytest.mark.parametrize(("longest", "is_cut"), [(200, False), (256, True), (300, False)])
def test_messages_that_sqlcmd_has_cut(tmp_path, cli, longest, is_cut):
    errors = [LoggedError(1, "1", "x" * length) for length in (40, longest)]
    folder = write_export(tmp_path / "export", catalog_of(row(1, 1, "F/R")), errors)
    assert ("probably cut" in cli("status", "--file", folder).err) == is_cut
