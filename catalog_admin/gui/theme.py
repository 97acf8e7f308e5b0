"""Colours and style, light, dark and high contrast. A change rebuilds the pages, so they may keep colours."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

from catalog_admin.gui.contrast import high_contrast_colours
from catalog_admin.service.columns.tones import Tone

# Each is (light, dark).
_COLOURS = {
    "window": ("#f4f5f7", "#1d2026"),
    "base": ("#ffffff", "#14161a"),
    "stripe": ("#f8f9fb", "#191b20"),
    "panel": ("#e9ecf1", "#272b33"),
    "button": ("#fbfbfc", "#333842"),
    "line": ("#cfd4dc", "#3d434e"),
    "text": ("#1b1f27", "#e4e7ec"),
    "disabled": ("#9aa1ad", "#6d7480"),
    "accent": ("#1f5fc4", "#2f6fd6"),
    "on_accent": ("#ffffff", "#ffffff"),
    "selection": ("#d3e3fd", "#27436e"),
    Tone.GOOD: ("#1a7440", "#5cc98a"),
    Tone.WARNING: ("#935800", "#f0b24a"),
    Tone.BAD: ("#bb2424", "#ff8078"),
    Tone.INFO: ("#1f5fc4", "#7fb0ff"),
    Tone.SPECIAL: ("#7440b8", "#c09cff"),
    Tone.MUTED: ("#5d6572", "#9ba3b0"),
}
_Role = QPalette.ColorRole
_PALETTE = {
    "base": (_Role.Base, _Role.ToolTipBase),
    "stripe": (_Role.AlternateBase,),
    "text": (_Role.WindowText, _Role.Text, _Role.ButtonText, _Role.ToolTipText, _Role.HighlightedText),
    "selection": (_Role.Highlight,),
    "accent": (_Role.Accent,),
    Tone.INFO: (_Role.Link, _Role.LinkVisited),
    Tone.MUTED: (_Role.PlaceholderText,),
}
_STYLE = """
QLabel[role="headline"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="page"] {{ font-size: 12pt; color: {muted}; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="note"] {{ color: {muted}; }}
QPushButton {{ background: {button}; border: 1px solid {line}; border-radius: 3px; padding: 4px 12px;
    outline: none; }}
QPushButton:hover {{ border-color: {disabled}; }}
QPushButton:focus {{ background: {selection}; border: 2px solid {info}; padding: 3px 11px; }}
QPushButton:pressed {{ background: {panel}; }}
QPushButton:disabled {{ background: {window}; }}
QPushButton::menu-indicator {{ subcontrol-position: center right; right: 3px; }}
QPushButton[primary="true"] {{ background: {accent}; color: {on_accent}; border: 1px solid {accent};
    border-radius: 3px; padding: 4px 14px; font-weight: 600; }}
QPushButton[primary="true"]:focus {{ border: 2px solid {text}; padding: 3px 13px; }}
QPushButton[primary="true"]:disabled {{ background: {panel}; color: {disabled}; border-color: {line}; }}
QToolButton#chip {{ border: 1px solid {line}; border-radius: 4px; padding: 2px 6px; background: {button}; }}
QToolButton#chip:checked {{ background: {selection}; border-color: {accent}; }}
QToolButton#chip:focus {{ border: 2px solid {text}; padding: 1px 5px; }}
QWidget#footer {{ background: {window}; border-top: 1px solid {line}; }}
QToolButton#export {{ border: 1px solid transparent; padding: 0 2px; color: {info}; background: {window}; }}
QToolButton#export:hover {{ border-color: {disabled}; }}
QToolButton#export:focus {{ background: {selection}; border-color: {info}; }}
QToolButton#export:disabled {{ color: {disabled}; }}
QFrame#topbar {{ background: {base}; border-bottom: 1px solid {line}; }}
QFrame#card, QFrame#incident {{ background: {base}; border: 1px solid {line}; border-radius: 5px; }}
QPushButton#link {{ background: transparent; border: 2px solid transparent; padding: 1px 2px;
    color: {info}; }}
QPushButton#link:hover {{ text-decoration: underline; }}
QPushButton#link:focus {{ background: {selection}; border-color: {info}; }}
QPushButton#link:disabled {{ color: {disabled}; }}
QListWidget#rail {{ background: {panel}; border: none; outline: none; padding-top: 8px; }}
QListWidget#rail::item {{ padding: 0 8px; border-left: 3px solid transparent; }}
QListWidget#rail::item:selected {{ background: {window}; color: {text}; border-left-color: {accent}; }}
QListWidget#rail::item:selected:focus {{ background: {selection}; }}
QLineEdit {{ border: 1px solid {line}; border-radius: 3px; padding: 3px; }}
QLineEdit:focus {{ border: 2px solid {info}; padding: 2px; }}
QComboBox:focus, QAbstractSpinBox:focus {{ background-color: {selection};
    selection-background-color: {accent}; selection-color: {on_accent}; }}
QCheckBox:focus, QRadioButton:focus {{ background: {selection}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit, QAbstractSpinBox QLineEdit:focus,
QComboBox QLineEdit:focus {{ border: none; padding: 0; }}
QTableView, QPlainTextEdit, QTextEdit, QListWidget, QFrame#chart {{ border: 1px solid {line}; }}
QScrollArea#readable {{ border: 1px solid transparent; }}
QTableView:focus, QPlainTextEdit:focus, QTextEdit:focus, QListWidget:focus, QFrame#chart:focus,
QScrollArea#readable:focus {{ border-color: {info}; }}
QCheckBox::indicator:unchecked, QListWidget::indicator:unchecked {{
    border: 1px solid {disabled}; border-radius: 2px; background: {base}; }}
QCommandLinkButton {{ border: 1px solid {line}; border-radius: 5px; background: {base}; padding: 0; }}
QCommandLinkButton:hover {{ border-color: {accent}; }}
QCommandLinkButton:focus {{ background: {selection}; border: 1px solid {info}; padding: 0; }}
QMenu, QComboBox QListView, QListView#choices {{ border: 1px solid {disabled}; }}
QTabWidget::pane {{ background: {base}; border: 1px solid {line}; top: -1px; }}
QTabBar::tab {{ background: {window}; border: 1px solid {line}; padding: 4px 12px; margin-right: -1px; }}
QTabBar::tab:last, QTabBar::tab:only-one {{ margin-right: 0; }}
QTabBar::tab:selected {{ background: {base}; border-bottom-color: {base}; }}
QTabBar::tab:selected:focus {{ background: {selection}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QTableView::item {{ padding: 0 3px; }}
QTableCornerButton::section {{ background: {window}; border: none; border-bottom: 1px solid {line}; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none; padding: 4px 5px;
    border-bottom: 1px solid {line}; border-right: 1px solid {panel}; }}
"""
_TONE_STYLE = """
QLabel[tone="{tone}"] {{ color: {colour}; }}
QLabel[role="badge"][tone="{tone}"] {{ background: {colour}; color: {base}; border-radius: 3px;
    padding: 2px 8px; font-weight: 600; }}
QFrame#incident[tone="{tone}"] {{ border-left: 4px solid {colour};
    border-top-left-radius: 0; border-bottom-left-radius: 0; }}
QFrame#incident[tone="{tone}"][focused="true"] {{ border-color: {colour}; background: {faint}; }}
QFrame#notice[tone="{tone}"] {{ background: {wash}; border-left: 3px solid {colour}; }}
QFrame#notice[tone="{tone}"][floating="true"] {{ background: {base}; border: 2px solid {colour}; }}
"""
# Qt draws these parts in shades of the background, which vanish on black.
_HIGH_CONTRAST_STYLE = """
QScrollBar {{ background: {window}; border: 1px solid {line}; }}
QScrollBar::handle {{ background: {line}; min-width: 20px; min-height: 20px; }}
QScrollBar::handle:vertical {{ min-width: 0; }}
QScrollBar::handle:horizontal {{ min-height: 0; }}
QScrollBar::add-line, QScrollBar::sub-line {{ width: 0; height: 0; }}
QScrollBar::add-page, QScrollBar::sub-page {{ background: {window}; }}
QRadioButton::indicator:unchecked {{ border: 1px solid {line}; border-radius: 6px; }}
"""

_SCHEMES = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}

_choice = "system"
_in_use = {name: light for name, (light, _) in _COLOURS.items()}


def colour(name: str, alpha: int = 255) -> QColor:
    """A `Tone`, or one of the surfaces named above."""
    found = QColor(_in_use[name])
    found.setAlpha(alpha)
    return found


def is_outdated() -> bool:
    """Return whether the system now asks for other colours than those in use."""
    return _wanted() != _in_use


def _wanted() -> dict[str, str]:
    """High contrast is a need, so it overrules the choice of light or dark."""
    if system := high_contrast_colours():
        return _high_contrast(system)
    dark = _SCHEMES.get(_choice, QGuiApplication.styleHints().colorScheme()) == Qt.ColorScheme.Dark
    return {name: pair[dark] for name, pair in _COLOURS.items()}


def _high_contrast(system: dict[str, str]) -> dict[str, str]:
    """Tones keep their hue, since charts tell results apart by it, and move away from the background."""
    window, text = system["window"], system["text"]
    dark = QColor(window).lightness() < 128
    return {
        **{tone: _mixed(_COLOURS[tone][dark], "white" if dark else "black", 0.35) for tone in Tone},
        **dict.fromkeys(("base", "stripe", "panel", "button"), window),
        **dict.fromkeys(("line", Tone.MUTED), text),
        "selection": _mixed(window, system["accent"], 0.3),  # Text keeps its own colour on a selection.
        **system,
    }


def _mixed(first: str, second: str, share: float) -> str:
    """Return `first` with a `share` of `second` in it."""
    one, other = QColor(first), QColor(second)
    pairs = ((one.red(), other.red()), (one.green(), other.green()), (one.blue(), other.blue()))
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def apply(choice: str) -> None:
    global _choice, _in_use
    QGuiApplication.styleHints().setColorScheme(_SCHEMES.get(choice, Qt.ColorScheme.Unknown))
    _choice = choice
    _in_use = _wanted()
    palette = QPalette(colour("button"), colour("window"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("disabled"))
    names = {str(name): colour(name).name() for name in _COLOURS}
    sheet = _STYLE.format(**names)
    if high_contrast_colours():
        sheet += _HIGH_CONTRAST_STYLE.format(**names)
    for tone in Tone:
        wash = colour(tone, 30).name(QColor.NameFormat.HexArgb)
        faint = _mixed(names["base"], names[tone], 0.05)
        sheet += _TONE_STYLE.format(tone=tone, colour=names[tone], base=names["base"], wash=wash, faint=faint)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setPalette(palette)
    application.setStyleSheet(sheet)
