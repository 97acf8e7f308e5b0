"""The log of requests, and the faults that tests attach to them."""

import re
import threading
from dataclasses import dataclass, field

from .errors import Cancelled, SqlError

SQL, TRANSACTION, LOGIN, ATTENTION = "sql", "transaction", "login", "attention"


@dataclass
class Request:
    """`text` is the T-SQL, or one of LOGIN, BEGIN, COMMIT, ROLLBACK and ATTENTION."""

    kind: str
    text: str
    session: int
    login: str
    database: str
    application: str = ""
    parameters: list = field(default_factory=list)
    declarations: str = ""  # of the parameters
    read_only_intent: bool = False  # of a login
    rows: int = 0  # sent back in result sets


class Dropped(Exception):
    """Close the connection without an answer."""


class Fault:
    """`reached` is set, and `hits` goes up, when the fault strikes."""

    def __init__(self, action, pattern, nth=1, times=1, after=False):
        self.action = action
        self.after = after
        self.hits = 0
        self.reached = threading.Event()
        self.released = threading.Event()
        self._pattern = re.compile(pattern, re.IGNORECASE | re.DOTALL)
        self._to_skip = nth - 1
        self._times = times

    def release(self):
        """Let stalled requests go on, and strike no more."""
        self.released.set()

    def strikes(self, request):
        if self.released.is_set() or self.hits == self._times or not self._pattern.search(request.text):
            return False
        self._to_skip -= 1
        self.hits += self._to_skip < 0
        return self._to_skip < 0


class Faults:
    """Each method takes a regular expression, searched for in `Request.text` without case, and options:

    nth: strike first at this matching request, counted from now.
    times: how many matching requests to strike, or None for all.
    after: strike once the request has run, before it is answered.
    """

    def __init__(self):
        self._faults = []
        self._lock = threading.Lock()

    def fail(self, pattern, number, text=None, **options):
        """Answer with an error. Error 1205 also rolls the transaction back."""

        def action(_fault, _request, _interrupted):
            raise SqlError(number, text=text)

        return self._add(action, pattern, options)

    def stall(self, pattern, *, deaf=False, **options):
        """Wait until cancelled or released. A deaf stall ignores cancelling, as a dead network does."""

        def action(fault, _request, interrupted):
            while not fault.released.wait(0.005):
                if not deaf and interrupted():
                    raise Cancelled

        return self._add(action, pattern, options)

    def drop(self, pattern, **options):
        def action(_fault, _request, _interrupted):
            raise Dropped

        return self._add(action, pattern, options)

    def call(self, pattern, callback, **options):
        """Call `callback(request)` on the server's thread, while the client waits."""
        return self._add(lambda _fault, request, _interrupted: callback(request), pattern, options)

    def clear(self):
        with self._lock:
            for fault in self._faults:
                fault.release()
            self._faults.clear()

    def around(self, request, interrupted, run):
        """Call `run` between the faults that strike before the request and those that strike after it."""
        with self._lock:
            striking = [fault for fault in self._faults if fault.strikes(request)]
        for after in (False, True):
            if after:
                run()
            for fault in striking:
                if fault.after == after:
                    fault.reached.set()
                    fault.action(fault, request, interrupted)

    def _add(self, action, pattern, options):
        fault = Fault(action, pattern, **options)
        with self._lock:
            self._faults.append(fault)
        return fault
