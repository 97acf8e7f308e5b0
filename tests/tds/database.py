"""Logins, and the direct route into a database, which bypasses the wire, the log and the faults."""

from dataclasses import dataclass, field
from functools import cache
from itertools import groupby

from sqlalchemy.dialects import mssql
from sqlalchemy.schema import CreateSchema, CreateTable

from .connection import Connection
from .datatypes import from_python, to_python, type_of_values
from .errors import SqlError
from .interpreter import run_batch
from .replies import Message, Rows
from .script import batches, name_parts, tokenize
from .writes import insert_rows, writing

EVERYTHING = ("SELECT", "INSERT", "UPDATE", "DELETE", "ALTER")


@dataclass
class Login:
    """With no permission at all, a login cannot even see that tables exist.

    `denied` holds exceptions such as ("SELECT", "bfx.RowCount"). `databases` is None for all of them.
    `hidden` has, for a table such as "catalog.executions", a SQLite condition for rows that it never sees.
    A contained user exists only in its `databases`.
    """

    name: str
    password: str = "secret"
    permissions: set[str] = field(default_factory=lambda: set(EVERYTHING))
    denied: set[tuple[str, str]] = field(default_factory=set)
    databases: set[str] | None = None
    is_contained: bool = False
    hidden: dict[str, str] = field(default_factory=dict)

    def may(self, permission, table):
        return permission in self.permissions and (permission, table) not in self.denied

    def may_open(self, database):
        return self.databases is None or database == "master" or database in self.databases


@dataclass
class Result:
    sets: list[Rows] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    errors: list[SqlError] = field(default_factory=list)


class DirectConnection:
    """An administrator's connection in autocommit. It gives up on a lock after five seconds."""

    def __init__(self, server, database):
        self._connection = Connection(server, Login("sa"), database)
        self._connection.settings["LOCK_TIMEOUT"] = "5000"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._connection.sqlite.close()

    def run(self, script, **variables):
        """Run a script as SSMS does, going on to the next batch after an error. `x=1` declares @x."""
        values = {f"@{name.lower()}": from_python(value) for name, value in variables.items()}
        declared = {name: (type_of_values([value]), value) for name, value in values.items()}
        outcomes = self._connection.outcomes = []
        for batch in batches(script):
            run_batch(self._connection, batch, declared)
        return Result(
            [_python_rows(outcome) for outcome in outcomes if isinstance(outcome, Rows)],
            [outcome.text for outcome in outcomes if isinstance(outcome, Message)],
            [outcome for outcome in outcomes if isinstance(outcome, SqlError)],
        )

    def execute(self, script, **variables):
        """The rows of the last result set. Raises the first error."""
        result = self.run(script, **variables)
        if result.errors:
            raise result.errors[0]
        return result.sets[-1].rows if result.sets else []

    def load(self, table_name, rows):
        """Insert mappings of column name to value. They may set an identity column."""
        connection = self._connection
        table = connection.table(name_parts(tokenize(table_name))[0])
        try:
            with writing(connection, "INSERT", table):
                for names, alike in groupby(rows, key=lambda row: tuple(row.keys())):
                    values = [[from_python(row[name]) for name in names] for row in alike]
                    insert_rows(connection, table, [table.column(name) for name in names], values)
        finally:
            connection.end_statement()


def _python_rows(result):
    return result._replace(rows=[tuple(map(to_python, row, result.types)) for row in result.rows])


@cache
def _compiled(statement, subject):
    dialect = mssql.dialect(deprecate_large_types=True)
    dialect.server_version_info = (16,)
    return str(statement(subject).compile(dialect=dialect))


class Database:
    """`run`, `execute` and `load` are those of DirectConnection, on a connection of their own."""

    def __init__(self, server, name, state):
        self._server = server
        self.name = name
        self.state = state
        self.is_read_only = False  # It only says so: writes still succeed.

    def connect(self):
        """For a `with` block that keeps a transaction, and so the write lock, between statements."""
        return DirectConnection(self._server, self.name)

    def run(self, script, **variables):
        with self.connect() as connection:
            return connection.run(script, **variables)

    def execute(self, script, **variables):
        with self.connect() as connection:
            return connection.execute(script, **variables)

    def load(self, table_name, rows):
        with self.connect() as connection:
            connection.load(table_name, rows)

    def create(self, *tables):
        """Create SQLAlchemy tables, and any of their schemas that are missing."""
        with self.connect() as connection:
            for table in tables:
                schema = table.schema or "dbo"
                if not connection.execute("SELECT 1 FROM sys.schemas WHERE name = @name", name=schema):
                    connection.execute(_compiled(CreateSchema, schema))
                connection.execute(_compiled(CreateTable, table))
