"""Working out the demo's answers once for all the tests of the window."""

import io
import pickle
from dataclasses import fields, is_dataclass
from functools import lru_cache
from hashlib import sha256

from catalog_admin.domain.alerts import standing
from catalog_admin.domain.analysis import Analysis
from catalog_admin.domain.catalog.runs import Runs
from catalog_admin.service.deferred import _Deferred


class _Contents(pickle.Pickler):
    """Writes what a value was made from, without what it has worked out since."""

    def reducer_override(self, value):
        if isinstance(value, Runs):
            return tuple, (tuple(value.columns),)
        if is_dataclass(value) and not isinstance(value, type):
            return tuple, ([type(value), *(getattr(value, field.name) for field in fields(value))],)
        return NotImplemented


def _digest(analysis):
    pickler = _Contents(written := io.BytesIO())
    pickler.fast = True  # Equal values must be written alike, whether they are one object or two.
    pickler.dump(analysis)
    return sha256(written.getvalue()).digest()


@lru_cache(maxsize=4)
def _answers(digest):
    return {}


def share_answers(monkeypatch, now):
    """Let each analysis at this time use the answers of an earlier one, if every value in it is the same.

    A command, which reads its tables only when it needs them, still works everything out for itself.
    """
    make, triage = Analysis.__init__, standing.triage

    def make_sharing(self, *values, **named):
        make(self, *values, **named)
        if self.catalog.now == now and not isinstance(self.readings, _Deferred):
            answers = _answers(_digest(self))
            if not answers:
                answers.update(vars(self))
            object.__setattr__(self, "__dict__", answers)

    def triage_once(analysis, ignored):
        if ignored or analysis.catalog.now != now:
            return triage(analysis, ignored)
        return vars(analysis).get("triage") or vars(analysis).setdefault("triage", triage(analysis))

    monkeypatch.setattr(standing, "triage", triage_once)
    monkeypatch.setattr(Analysis, "__init__", make_sharing)
