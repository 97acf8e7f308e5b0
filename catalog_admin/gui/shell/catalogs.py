"""The catalogs that the window knows, and the last word on the health of each."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from catalog_admin.errors import AdminError
from catalog_admin.gui.memory import recall, remember
from catalog_admin.gui.shell.watching import Watching
from catalog_admin.gui.tasks import Tasks
from catalog_admin.gui.workspace import Workspace
from catalog_admin.service.alerts.checking import Checked, check_once, within_limit
from catalog_admin.service.alerts.targets import Watchable, key_of
from catalog_admin.service.columns.catalogs import (
    CHECKING,
    FRESH_FOR,
    NOT_CHECKED,
    Health,
    failed_health,
    health_of,
)
from catalog_admin.service.opening import Target
from catalog_admin.service.user_data import profiles
from catalog_admin.service.user_data.profiles import Profile

_RECENT_FILES = 8


class Catalogs(QObject):
    """One is open from when it is first shown until it is closed, though only the one shown is in memory."""

    changed = Signal()

    def __init__(self, watching: Watching, parent: QObject) -> None:
        super().__init__(parent)
        self.watching, self.tasks = watching, Tasks(self)
        self.saved: list[Profile] = []
        self.problem: AdminError | None = None  # with the saved connections
        self.shown: Target | None = None  # None also for one that cannot be opened again
        self._open: dict[str, Target] = {}  # by `key_of`
        self._healths: dict[Watchable, Health] = {}
        self._read_at: dict[Watchable, datetime] = {}  # of those that can change, on this computer's clock
        watching.changed.connect(self.reload)
        watching.checked.connect(self._take_round)

    @property
    def tabs(self) -> list[Target]:
        """The saved connections, and whatever else is open. One that was removed since loses its tab."""
        others = (
            t for t in self._open.values() if t == self.shown or not (isinstance(t, Profile) and t.name)
        )
        return list(dict.fromkeys([*self.saved, *others]))

    @property
    def rows(self) -> list[Target]:
        """The tabs and the recent files, the worst first."""
        return sorted(dict.fromkeys([*self.tabs, *_recent_files()]), key=lambda each: self.health(each).rank)

    @property
    def healths(self) -> list[Health]:
        """Of each that is open or watched."""
        targets = dict.fromkeys([*self.watching.profiles, *filter(self.is_open, self.tabs)])
        return list(map(self.health, targets))

    def is_open(self, target: Target) -> bool:
        return target in self._open.values()

    def is_shown(self, target: Watchable) -> bool:
        return self.shown is not None and key_of(self.shown) == key_of(target)

    def health(self, target: Target) -> Health:
        is_watched = target in self.watching.profiles
        if not (is_watched or self.is_open(target)):
            return NOT_CHECKED
        health = self._healths.get(target, CHECKING if is_watched or target == self.shown else NOT_CHECKED)
        is_old = target in self._read_at and datetime.now() - self._read_at[target] > FRESH_FOR
        return health.outdated() if is_old and not is_watched else health

    def reload(self) -> None:
        try:
            self.saved, self.problem = sorted(profiles.load(), key=lambda each: each.name.casefold()), None
        except AdminError as error:
            self.saved, self.problem = [], error
        self.changed.emit()

    def show(self, target: Target | None) -> None:
        self.shown = target
        if target:
            self._open[key_of(target)] = target
        if target and target not in self.watching.profiles:  # A file may have been replaced since.
            self._healths.pop(target, None)
        if isinstance(target, Path):
            _remember_files([target, *(other for other in _recent_files() if other != target)])
        self.reload()

    def close(self, target: Target) -> None:
        self._open.pop(key_of(target), None)
        self.changed.emit()

    def forget_file(self, path: Path) -> None:
        _remember_files([other for other in _recent_files() if other != path])
        self.close(path)

    def take_standing(self, workspace: Workspace) -> None:
        """Take the health of the catalog that is shown from what its pages show."""
        if self.shown and (workspace.standing or workspace.unchecked):
            self._healths[self.shown] = health_in(workspace)
            if workspace.is_live:
                self._read_at[self.shown] = datetime.now() - timedelta(hours=workspace.hours_since_read)
        self.changed.emit()

    def check_all(self) -> None:
        """Begin a round for those that are watched, and read each other tab once. It then counts as open."""
        self.watching.check_now()
        for target in (each for each in self.tabs if each not in self.watching.profiles):
            self._open[key_of(target)], self._healths[target] = target, CHECKING
            job = partial(within_limit, partial(check_once, target))
            self.tasks.run(
                self, "Checking", job, self._take_round, partial(self._fail, target), key_of(target)
            )
        self.changed.emit()

    def _fail(self, target: Target, error: AdminError) -> None:
        self._take_round(Checked(target, datetime.now(), error=error))

    def _take_round(self, checked: Checked) -> None:
        if checked.standing is None:
            self._healths[checked.target] = failed_health(checked.error, checked.at)
        else:
            self._healths[checked.target] = health_of(checked.standing, checked.muted)
        self._read_at[checked.target] = datetime.now()
        self.changed.emit()


def health_in(workspace: Workspace) -> Health:
    if workspace.standing:
        return health_of(workspace.standing, workspace.muted)
    return failed_health(workspace.unchecked, datetime.now()) if workspace.unchecked else CHECKING


def place_of(target: Target) -> str:
    """Return where a catalog is, which tells two of one name apart."""
    if isinstance(target, Profile):
        return f"{target.address.database} on {target.address.server}"
    return str(target.parent) if isinstance(target, Path) else ""


def _recent_files() -> list[Path]:
    with suppress(ValueError, TypeError):
        return [Path(name) for name in json.loads(recall("recent_files", "[]"))]
    return []


def _remember_files(paths: list[Path]) -> None:
    remember("recent_files", json.dumps([str(each) for each in paths[:_RECENT_FILES]]))
