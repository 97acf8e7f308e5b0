"""The window follows the system's colours while it runs."""

from types import SimpleNamespace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QPalette
from PySide6.QtWidgets import QApplication, QDialog

from catalog_admin.gui import contrast, theme
from catalog_admin.gui.app import follow_system_theme
from catalog_admin.service.columns.tones import Tone
from tests.gui.support import settle

# As GetSysColor gives them: 0x00BBGGRR.
YELLOW_ON_BLACK = {5: 0x000000, 8: 0x00FFFF, 13: 0xFFEB1A, 14: 0x000000, 17: 0x3FF23F}
BLACK_ON_WHITE = {5: 0xFFFFFF, 8: 0x000000, 13: 0x6E0037, 14: 0xFFFFFF, 17: 0x000060}


@pytest.fixture
def system(window, monkeypatch):
    """Stands in for the desktop's settings, which no test may change."""
    state = SimpleNamespace(scheme=Qt.ColorScheme.Light, contrast=None)

    def ask(_action, _size, mode, _flags):
        mode.contents.flags = 0x7F if state.contrast else 0x7E

    user32 = SimpleNamespace(SystemParametersInfoW=ask, GetSysColor=lambda index: state.contrast[index])
    hints = SimpleNamespace(colorScheme=lambda: state.scheme, setColorScheme=lambda scheme: None)
    with monkeypatch.context() as patch:
        patch.setattr(contrast, "_user32", user32)
        patch.setattr(theme, "QGuiApplication", SimpleNamespace(styleHints=lambda: hints))
        theme.apply("system")
        timer = follow_system_theme(window)
        timer.stop()
        state.tick = timer.timeout.emit
        yield state
    theme.apply("system")


def shown(role):
    return QApplication.palette().color(role).name()


def test_the_window_turns_dark_with_the_system_and_is_not_rebuilt_otherwise(qtbot, window, open_page, system):
    open_page("packages")
    view = window.view
    system.tick()
    assert window.view is view
    system.scheme = Qt.ColorScheme.Dark
    system.tick()
    settle(qtbot, window)
    assert (shown(QPalette.ColorRole.Window), window.view is view) == ("#1d2026", False)


def test_a_chosen_theme_yields_only_to_high_contrast(window, system):
    window.set_theme("light")
    system.scheme = Qt.ColorScheme.Dark
    system.tick()
    assert shown(QPalette.ColorRole.Base) == "#ffffff"
    system.contrast = YELLOW_ON_BLACK
    system.tick()
    assert (shown(QPalette.ColorRole.Base), shown(QPalette.ColorRole.Text)) == ("#000000", "#ffff00")
    system.contrast = None
    system.tick()
    assert shown(QPalette.ColorRole.Base) == "#ffffff"


def test_an_open_dialog_is_not_swept_away(open_page, system):
    dialog = QDialog(open_page("packages"))
    dialog.show()
    system.scheme = Qt.ColorScheme.Dark
    system.tick()
    assert theme.is_outdated()
    dialog.close()
    system.tick()
    assert not theme.is_outdated()


def contrast_ratio(*names):
    """As the Web Content Accessibility Guidelines define it."""

    def luminance(name):
        parts = [
            c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in theme.colour(name).getRgbF()
        ]
        return 0.2126 * parts[0] + 0.7152 * parts[1] + 0.0722 * parts[2]

    dark, light = sorted(map(luminance, names))
    return (light + 0.05) / (dark + 0.05)


@pytest.mark.parametrize("colours", [YELLOW_ON_BLACK, BLACK_ON_WHITE])
def test_all_text_stands_out_in_high_contrast(system, colours):
    system.contrast = colours
    system.tick()
    assert min(contrast_ratio(name, "base") for name in ("text", *Tone)) >= 7
    assert min(contrast_ratio(name, "selection") for name in ("text", *Tone)) >= 4.5
    assert contrast_ratio("on_accent", "accent") >= 7
