"""What the window remembers between runs: sizes, columns, the last page. Nothing of value."""

from PySide6.QtCore import QSettings

from catalog_admin.paths import home


def _settings() -> QSettings:
    return QSettings(str(home() / "window.ini"), QSettings.Format.IniFormat)


def recall(key: str, default: str = "") -> str:
    value = _settings().value(key)
    return value if isinstance(value, str) else default


def remember(key: str, value: str) -> None:
    if _settings().value(key) != value:  # Each write waits for the disk.
        _settings().setValue(key, value)
