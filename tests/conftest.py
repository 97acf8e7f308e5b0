"""Fixtures for all the tests."""

import gc
import os
from contextlib import closing
from datetime import datetime
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings
from sqlalchemy import Engine

from catalog_admin.db.files import demo as demo_module
from catalog_admin.db.files.local import sqlite_engine
from catalog_admin.db.read.reader import read_catalog
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.demo.story import generate
from catalog_admin.service import following
from catalog_admin.service.alerts import proxies
from catalog_admin.service.opening import open_target
from catalog_admin.service.user_data import passwords
from catalog_admin.work import Work
from tests.support import run_command

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.fail.Keyring"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

pytest_plugins = ["tests.tds.fixtures", "tests.server", "tests.postgresql.fixtures"]

DEMO_NOW = datetime(2026, 10, 7, 20, 0)
_homes = count()


def pytest_configure():
    gc.set_threshold(100_000)  # At the usual 700, looking for garbage takes a sixth of the time.


def pytest_collection_modifyitems(items):
    """The long sweeps go first, so that no process is left to finish one alone."""
    items.sort(key=lambda item: not item.nodeid.startswith("tests/truth/"))


def pytest_collection_finish():
    """Keeps the modules and the collected tests out of every later search for garbage."""
    gc.freeze()


@pytest.fixture(scope="module", autouse=True)
def survivors_frozen():
    """What outlives a file's tests is some cache, which no later search for garbage need look at."""
    yield
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def demo_built_once():
    """The demo's tables are written once for each present time. Each test gets a copy of its own."""
    fill, built = demo_module._fill, {}

    def fill_from_copy(engine):
        if (now := demo_module.present()) not in built:
            built[now] = (original := sqlite_engine(None)), fill(original)
        original, stated = built[now]
        with original.connect() as source, engine.connect() as target:
            source.connection.driver_connection.backup(target.connection.driver_connection)
        return stated

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(demo_module, "_fill", fill_from_copy)
        yield
    for original, _ in built.values():
        original.dispose()


class _CompiledStatements(dict):
    """SQLAlchemy's cache, for all engines on the same kind of server. Its keys begin with the dialect."""

    def get(self, key):
        return super().get(self._shared(*key))

    def __setitem__(self, key, compiled):
        super().__setitem__(self._shared(*key), compiled)

    @staticmethod
    def _shared(dialect, *statement):
        return dialect.name, dialect.server_version_info, dialect.default_schema_name, *statement


@pytest.fixture(scope="session", autouse=True)
def statements_compiled_once():
    """Each command makes an engine. On PostgreSQL, the text of a statement also depends on the catalog."""
    connect, compiled = Engine.connect, _CompiledStatements()

    def connect_sharing(engine):
        if engine.dialect.name in ("sqlite", "mssql"):
            engine.update_execution_options(compiled_cache=compiled)
        return connect(engine)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "connect", connect_sharing)
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test has a data folder of its own, and the demo's clock stands still."""
    folder = tmp_path_factory.mktemp(f"home-{next(_homes)}", numbered=False)  # pytest would list them all.
    monkeypatch.setenv("CATALOG_ADMIN_HOME", str(folder))
    monkeypatch.delenv("CATALOG_ADMIN_PASSWORD", raising=False)
    monkeypatch.delenv("CATALOG_ADMIN_NOTIFY", raising=False)
    monkeypatch.delenv("CATALOG_ADMIN_HEARTBEAT", raising=False)
    monkeypatch.delenv("CATALOG_ADMIN_TEAM", raising=False)
    monkeypatch.delenv("CATALOG_ADMIN_PROXY", raising=False)
    monkeypatch.setattr(proxies, "_windows_settings", lambda: (None, False))  # No test looks for a proxy.
    monkeypatch.setattr(demo_module, "present", lambda: DEMO_NOW)
    monkeypatch.setattr(following, "RETRY_WAITS", (0, 0))
    return folder


@pytest.fixture(scope="session")
def demo():
    return generate(DEMO_NOW)


@pytest.fixture(scope="session")
def shared():
    """The reference material beside the checkout, which is not shipped."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "catalogs").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("../shared is not here")
    return folder


@pytest.fixture(scope="session")
def vendor_folder(shared):
    return shared / "catalogs" / "vendor-2020"


@pytest.fixture(scope="session")
def vendor(vendor_folder):
    """The real catalog, read and analysed."""
    with closing(open_target(vendor_folder, Work())) as session:
        return Analysis(read_catalog(session.source, Work()))


@pytest.fixture
def cli(capsys):
    """Runs a command in this process."""
    return lambda *words: run_command(capsys, words)


@pytest.fixture
def credential_store(monkeypatch):
    """Stands in for the system's store, which the build machine lacks."""
    kept = {}
    store = SimpleNamespace(
        name="test store",
        get_password=lambda *key: kept.get(key),
        set_password=lambda service, account, password: kept.update({(service, account): password}),
        delete_password=lambda *key: kept.pop(key),
    )
    monkeypatch.setattr(passwords, "system_store", lambda: store)
    return kept
