"""One client's conversation: encryption, login, then requests until it leaves."""

import re
import struct
from functools import partial

from . import faults, packets, replies
from .connection import Connection
from .datatypes import sql_type
from .errors import UNSUPPORTED, Cancelled, SqlError
from .interpreter import report, run_batch, run_procedure
from .packets import Reader, decode_utf16
from .values import read_parameter

_ENCRYPTION_OPTION, _END_OF_OPTIONS = 1, 0xFF
_ENCRYPT_LOGIN_ONLY, _ENCRYPT_ALL, _ENCRYPT_NOTHING = 0, 1, 2
_USER_AT, _PASSWORD_AT, _APPLICATION_AT, _DATABASE_AT = 40, 44, 48, 68
_TYPE_FLAGS_AT, _READ_ONLY_INTENT = 26, 0x20
_PROCEDURES = {10: "sp_executesql", 11: "sp_prepare", 12: "sp_execute", 13: "sp_prepexec", 15: "sp_unprepare"}
_TRANSACTION_REQUESTS = {5: "BEGIN", 7: "COMMIT", 8: "ROLLBACK"}
_MOST_PARAMETERS = 2100  # including the three that sp_prepexec takes for itself
# pyodbc asks for these sizes to decide how to bind text, binary and time parameters.
_COLUMN_SIZES = {12: 8000, -9: 4000, -3: 8000, 93: 27}
_TYPE_INFO = re.compile(r"\s*(?:exec\s+)?(?:\S+\.)?sp_datatype_info\w*\s+(-?\d+)", re.IGNORECASE)
# FreeTDS ends a transaction with a batch, where Microsoft's driver has a request of its own.
_TRANSACTION_BATCH = re.compile(r"IF @@TRANCOUNT > 0 (COMMIT|ROLLBACK)(?: TRAN| BEGIN TRANSACTION)?\s*")


class Session:
    def __init__(self, server, client, session_id):
        self._server = server
        self._channel = packets.Channel(client)
        self._id = session_id
        self._application = ""
        self._connection = None
        self._prepared = {}
        self._last_handle = 0

    def serve(self):
        try:
            self._log_in(self._negotiate())
            while self._connection:
                self._channel.send(self._answer(*self._channel.receive()))
        except (EOFError, OSError, Cancelled, faults.Dropped):
            pass
        finally:
            if self._connection:
                self._connection.sqlite.close()

    def _negotiate(self):
        """Agree on encryption, and return the login message."""
        message = self._channel.receive()[1]
        offsets, position = {}, 0
        while message[position] != _END_OF_OPTIONS:
            option, offset = struct.unpack_from(">BH", message, position)
            offsets[option] = offset
            position += 5
        wanted = message[offsets[_ENCRYPTION_OPTION]]
        encryption = wanted if wanted in (_ENCRYPT_LOGIN_ONLY, _ENCRYPT_NOTHING) else _ENCRYPT_ALL
        context = self._server.tls_context()
        if context is None:
            encryption = _ENCRYPT_NOTHING
        self._channel.send(_prelogin_reply(encryption))
        if encryption != _ENCRYPT_NOTHING:
            self._channel.start_tls(context)
        login = self._channel.receive()[1]
        if encryption == _ENCRYPT_LOGIN_ONLY:
            self._channel.stop_tls()
        return login

    def _log_in(self, message):
        user, self._application, database = (
            decode_utf16(_login_field(message, at)) for at in (_USER_AT, _APPLICATION_AT, _DATABASE_AT)
        )
        password = decode_utf16(bytes(_unscramble(byte) for byte in _login_field(message, _PASSWORD_AT)))
        request = faults.Request(faults.LOGIN, "LOGIN", self._id, user, database, self._application)
        request.read_only_intent = bool(message[_TYPE_FLAGS_AT] & _READ_ONLY_INTENT)
        self._server.requests.append(request)
        try:
            self._server.faults.around(request, self._channel.interrupted, lambda: None)
            self._connection = self._open(user, password, database or "master")
        except SqlError as error:
            errors = [error, SqlError(18456, user)] if error.number == 4060 else [error]
            self._channel.send(replies.refused_login_reply(errors))
        else:
            self._channel.send(replies.login_reply(self._connection.database))

    def _open(self, user, password, database_name):
        login, database = self._server.logins.get(user), self._server.find_database(database_name)
        if login is None or login.password != password:
            raise SqlError(18456, user)
        if login.is_contained and database_name not in login.databases:
            raise SqlError(18456, user)
        if database is None or database.state != 0 or not login.may_open(database.name):
            raise SqlError(4060, database_name)
        connection = Connection(self._server, login, database.name, self._id, self._channel.interrupted)
        connection.settings["NOCOUNT"] = "ON" if self._server.nocount else "OFF"
        return connection

    def _answer(self, kind, message):
        if kind == packets.ATTENTION:
            self._log(faults.ATTENTION, "ATTENTION")
            return replies.attention_reply()
        reader = Reader(message)
        reader.take(reader.number(4) - 4)  # headers
        if kind == packets.RPC:
            return self._procedure_call(reader)
        if kind == packets.TRANSACTION:
            return replies.batch_reply(self._transaction(reader))
        return replies.batch_reply(self._batch(decode_utf16(reader.rest())))

    def _log(self, kind, text, parameters=()):
        login, database = self._connection.login.name, self._connection.database
        request = faults.Request(kind, text, self._id, login, database, self._application, list(parameters))
        self._server.requests.append(request)
        return request

    def _run(self, kind, text, run, parameters=(), declarations=""):
        """Log a request, run it with its faults, and return its outcomes."""
        connection, request = self._connection, self._log(kind, text, parameters)
        request.declarations = declarations or ""
        outcomes = connection.outcomes = []
        try:
            self._server.faults.around(request, self._channel.interrupted, run)
        except SqlError as error:
            outcomes[:] = [outcome for outcome in outcomes if isinstance(outcome, replies.TransactionChange)]
            report(connection, error)
        except Cancelled:
            if connection.is_on("XACT_ABORT"):
                connection.rollback()
        request.rows = sum(len(outcome.rows) for outcome in outcomes if isinstance(outcome, replies.Rows))
        return outcomes

    def _batch(self, text):
        if match := _TYPE_INFO.match(text):
            return _type_info(int(match[1]))
        run = partial(run_batch, self._connection, text)
        if match := _TRANSACTION_BATCH.fullmatch(text):
            return self._run(faults.TRANSACTION, match[1], run)
        return self._run(faults.SQL, text, run)

    def _transaction(self, reader):
        connection, action = self._connection, _TRANSACTION_REQUESTS[reader.number(2)]
        begins = action == "BEGIN"
        if not begins:
            reader.text(reader.number(1))  # name
            begins = reader.number(1) & 1

        def run():
            if action == "ROLLBACK":
                connection.rollback()
            elif action == "COMMIT" and connection.transaction_depth:
                connection.commit()
            if begins:
                connection.begin()

        return self._run(faults.TRANSACTION, action, run)

    def _procedure_call(self, reader):
        length = reader.number(2)
        name = _PROCEDURES.get(reader.number(2), "") if length == 0xFFFF else reader.text(length)
        reader.take(2)  # options
        arguments = []
        try:
            while not reader.at_end():
                arguments.append(read_parameter(reader))
            if len(arguments) > _MOST_PARAMETERS:
                raise SqlError(8003)
            return replies.procedure_reply(*self._call(name.rpartition(".")[2], arguments))
        except SqlError as error:
            return replies.procedure_reply([error])

    def _call(self, name, arguments):
        """The outcomes of a system procedure, and the handle of the statement if it prepares one."""
        match name, arguments:
            case "sp_executesql", [text, *rest]:
                return self._execute(text, rest[0] if rest else "", rest[1:]), None
            case "sp_prepare" | "sp_prepexec", [_, declarations, text, *values]:
                self._last_handle += 1
                self._prepared[self._last_handle] = text, declarations
                outcomes = self._execute(text, declarations, values) if name == "sp_prepexec" else []
                return outcomes, self._last_handle
            case "sp_execute", [handle, *values]:
                return self._execute(*self._prepared[handle], values), None
            case "sp_unprepare", [handle]:
                self._prepared.pop(handle, None)
                return [], None
            case _, [odbc_type, *_] if name.startswith("sp_datatype_info"):
                return _type_info(odbc_type), None
        raise SqlError(UNSUPPORTED, f"the procedure {name}")

    def _execute(self, text, declarations, values):
        run = partial(run_procedure, self._connection, text, declarations, values)
        return self._run(faults.SQL, text, run, values, declarations)


def _prelogin_reply(encryption):
    options = [replies.VERSION + bytes(2), bytes([encryption]), b"\0", b"", b"\0"]
    index, offset = b"", 5 * len(options) + 1
    for number, value in enumerate(options):
        index += struct.pack(">BHH", number, offset, len(value))
        offset += len(value)
    return index + bytes([_END_OF_OPTIONS]) + b"".join(options)


def _login_field(message, at):
    offset, characters = struct.unpack_from("<HH", message, at)
    return message[offset : offset + 2 * characters]


def _unscramble(byte):
    high, low = divmod(byte ^ 0xA5, 16)
    return low * 16 + high


def _type_info(odbc_type):
    types = [sql_type("sysname"), sql_type("smallint"), sql_type("int")]
    row = ("", odbc_type, _COLUMN_SIZES.get(odbc_type))
    return [replies.Rows(["TYPE_NAME", "DATA_TYPE", "COLUMN_SIZE"], types, [row])]
