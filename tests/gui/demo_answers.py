"""Working out the demo's answers once for all the tests of the window."""

import io
import pickle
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
    """The analysis of the demo as it opens. A test still reads its own copy, and may change that."""

    def __init__(self, home, now):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CATALOG_ADMIN_HOME", str(home))
            patch.setattr(demo, "present", lambda: now)
            with closing(open_target(Demo(), Work())) as session:
                self._analysis = session.read(Work())
        self._whole, self._catalog = _contents(self._analysis), _contents(self._analysis.catalog)
        self._found = triage(self._analysis)

    def share(self, monkeypatch):
        """Give these answers to each new analysis in which every value is the same.

        A command, which reads a table only when it needs it, still works everything out for itself.
        """
        make, kept = Analysis.__init__, self._analysis

        def make_sharing(analysis, *values, **named):
            make(analysis, *values, **named)
            if analysis.catalog.now != kept.catalog.now or isinstance(analysis.readings, _Deferred):
                return
            if _contents(analysis) == self._whole:
                object.__setattr__(analysis, "__dict__", vars(kept))
            elif _contents(analysis.catalog) == self._catalog:  # A change of preferences must keep it.
                object.__setattr__(analysis, "catalog", kept.catalog)

        def triage_sharing(analysis, ignored):
            return self._found if vars(analysis) is vars(kept) and not ignored else triage(analysis, ignored)

        monkeypatch.setattr(Analysis, "__init__", make_sharing)
        monkeypatch.setattr("catalog_admin.domain.findings.triage.triage", triage_sharing)
