"""A catalog behind the real ODBC driver, on the loopback responder."""

from dataclasses import dataclass

import pytest

from catalog_admin.db.files.rows import table_rows
from catalog_admin.db.write import writer
from catalog_admin.service.opening import open_target
from catalog_admin.service.user_data.profiles import Address, Auth, Encryption, Environment, Profile
from catalog_admin.work import Work
from tests.tds.drivers import CAN_TRUST_CERTIFICATE, FREETDS, MICROSOFT


@dataclass
class Served:
    responder: object
    database: object  # the direct route, behind the product's back
    sessions: list

    def profile(self, login="app", driver=MICROSOFT, environment=Environment.TEST, **more):
        checks = CAN_TRUST_CERTIFICATE and driver != FREETDS
        encryption = Encryption.VERIFY if checks else Encryption.TRUST
        address = Address(self.responder.address, self.database.name, Auth.SQL, login, driver, encryption)
        return Profile("Warehouse", address, environment, **more)

    def open(self, login="app", **more):
        """A session that is closed after the test."""
        password = self.responder.logins[login].password
        self.sessions.append(open_target(self.profile(login, **more), Work(), password))
        return self.sessions[-1]

    def options(self, login="app"):
        """For a command."""
        return ["--odbc", self.responder.connection_string(self.database.name, login)]


@pytest.fixture
def serve(responder, monkeypatch):
    """Puts a `Catalog` on the responder, and stops the server's clock at its `now`."""
    sessions = []
    responder.skips_delays = True
    monkeypatch.setattr(writer, "LOOK_AGAIN_SECONDS", 0)

    def serve_(catalog, errors=(), row_counts=None, name="BimlCatalog", on=responder, **more_rows):
        database = on.add_database(name)
        filled = table_rows(catalog, errors, row_counts, **more_rows)
        database.create(*filled)
        with database.connect() as connection:
            for table, rows in filled.items():
                connection.load(f"[{table.schema}].[{table.name}]", rows)
        on.set_clock(catalog.now)
        return Served(on, database, sessions)

    yield serve_
    for session in sessions:
        session.close()
