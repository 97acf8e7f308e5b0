"""Working out the demo's answers once for all the tests of the window."""

import io
import pickle
import threading
from contextlib import closing
from dataclasses import fields, is_dataclass

import pytest

from catalog_admin.db.files import demo
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.domain.findings.triage import triage
from catalog_admin.service.deferred import _Deferred
from catalog_admin.service.opening import Demo, open_target
from catalog_admin.work import Work
from tests.gui.copies import Original


class _Contents(pickle.Pickler):
    """Writes what a value was made from, without what it has worked out since."""

    def reducer_override(self, value):
        if isinstance(value, Runs):
            return tuple, (tuple(value.columns),)
        if is_dataclass(value) and not isinstance(value, type):
            return tuple, ([type(value), *(getattr(value, field.name) for field in fields(value))],)
        return NotImplemented


def _contents(value):
    pickler = _Contents(written := io.BytesIO())
    pickler.fast = True  # Equal values must be written alike, whether they are one object or two.
    pickler.dump(value)
    return written.getvalue()


class DemoAnswers:
    """The analysis of the demo as it opens. A test reads its own demo, and gets its own copy of these."""

    def __init__(self, home, now):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CATALOG_ADMIN_HOME", str(home))
            patch.setattr(demo, "present", lambda: now)
            with closing(open_target(Demo(), Work())) as session:
                analysis = session.read(Work())
        self._now, self._whole, self._catalog = now, _contents(analysis), _contents(analysis.catalog)
        _ = analysis.worked_out().advice, analysis.marks
        self.original = Original((analysis, triage(analysis)))

    def share(self, monkeypatch):
        """Give these answers to each new analysis in which every value is the same.

        A command, which reads a table only when it needs it, still works everything out for itself.
        """
        make, copies, lock = Analysis.__init__, [], threading.Lock()

        def own():
            with lock:
                copies[:] = copies or self.original.copy()
            return copies[0]

        def make_sharing(analysis, *values, **named):
            make(analysis, *values, **named)
            if analysis.catalog.now != self._now or isinstance(analysis.readings, _Deferred):
                return
            if _contents(analysis) == self._whole:
                object.__setattr__(analysis, "__dict__", vars(own()))
            elif _contents(analysis.catalog) == self._catalog:  # A change of preferences must keep it.
                object.__setattr__(analysis, "catalog", own().catalog)

        def triage_sharing(analysis, ignored):
            is_known = copies and vars(analysis) is vars(copies[0]) and not ignored
            return copies[1] if is_known else triage(analysis, ignored)

        monkeypatch.setattr(Analysis, "__init__", make_sharing)
        monkeypatch.setattr("catalog_admin.domain.findings.triage.triage", triage_sharing)
