"""Colours and style, light and dark. Pages are rebuilt when the theme changes, so they may keep colours."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QGuiApplication, QPalette
from PySide6.QtWidgets import QApplication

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
QLabel[role="title"] {{ font-size: 22pt; font-weight: 600; }}
QLabel[role="headline"] {{ font-size: 12pt; font-weight: 600; }}
QLabel[role="heading"] {{ font-weight: 600; }}
QLabel[role="note"] {{ color: {muted}; }}
QPushButton {{ background: {button}; border: 1px solid {line}; border-radius: 3px; padding: 4px 12px;
    outline: none; }}
QPushButton:hover {{ border-color: {disabled}; }}
QPushButton:focus {{ background: {selection}; border-color: {info}; }}
QPushButton:pressed {{ background: {panel}; }}
QPushButton:disabled {{ background: {window}; }}
QPushButton::menu-indicator {{ subcontrol-position: center right; right: 3px; }}
QPushButton[primary="true"] {{ background: {accent}; color: white; border: 1px solid {accent};
    border-radius: 3px; padding: 4px 14px; font-weight: 600; }}
QPushButton[primary="true"]:focus {{ border-color: {text}; }}
QPushButton[primary="true"]:disabled {{ background: {panel}; color: {disabled}; border-color: {line}; }}
QToolButton#chip {{ border: 1px solid {line}; border-radius: 4px; padding: 2px 6px; background: {button}; }}
QToolButton#chip:checked {{ background: {selection}; border-color: {accent}; }}
QToolButton#chip:focus {{ border-color: {text}; }}
QFrame#topbar {{ background: {base}; border-bottom: 1px solid {line}; }}
QFrame#card {{ background: {base}; border: 1px solid {line}; border-radius: 5px; }}
QListWidget#rail {{ background: {panel}; border: none; outline: none; padding-top: 8px; }}
QListWidget#rail::item {{ padding: 0 8px; border-left: 3px solid transparent; }}
QListWidget#rail::item:selected {{ background: {window}; color: {text}; border-left-color: {accent}; }}
QListWidget#rail::item:selected:focus {{ background: {selection}; }}
QLineEdit {{ border: 1px solid {line}; border-radius: 3px; padding: 3px; }}
QLineEdit:focus {{ border-color: {accent}; }}
QAbstractSpinBox QLineEdit, QComboBox QLineEdit {{ border: none; padding: 0; }}
QTableView, QPlainTextEdit {{ border: 1px solid {line}; }}
QCheckBox::indicator:unchecked {{ border: 1px solid {disabled}; border-radius: 2px; background: {base}; }}
QCommandLinkButton {{ border: 1px solid {line}; border-radius: 5px; background: {base}; padding: 0; }}
QCommandLinkButton:hover, QCommandLinkButton:focus {{ border-color: {accent}; }}
QMenu {{ border: 1px solid {disabled}; }}
QTabWidget::pane {{ background: {base}; border: 1px solid {line}; top: -1px; }}
QTabBar::tab {{ background: {window}; border: 1px solid {line}; padding: 4px 12px; margin-right: -1px; }}
QTabBar::tab:last, QTabBar::tab:only-one {{ margin-right: 0; }}
QTabBar::tab:selected {{ background: {base}; border-bottom-color: {base}; }}
QTabBar::tab:selected:focus {{ background: {selection}; }}
QDialogButtonBox {{ dialogbuttonbox-buttons-have-icons: 0; }}
QTableView::item {{ padding: 0 3px; }}
QHeaderView::section {{ background: {window}; color: {muted}; border: none; padding: 4px 5px;
    border-bottom: 1px solid {line}; border-right: 1px solid {panel}; }}
"""
_TONE_STYLE = """
QLabel[tone="{tone}"] {{ color: {colour}; }}
QLabel[role="badge"][tone="{tone}"] {{ background: {colour}; color: {base}; border-radius: 3px;
    padding: 2px 8px; font-weight: 600; }}
QFrame#notice[tone="{tone}"] {{ background: {wash}; border-left: 3px solid {colour}; }}
"""

_dark = False


def colour(name: str, alpha: int = 255) -> QColor:
    """A `Tone`, or one of the surfaces named above."""
    found = QColor(_COLOURS[name][_dark])
    found.setAlpha(alpha)
    return found


def apply(choice: str) -> None:
    global _dark
    hints = QGuiApplication.styleHints()
    schemes = {"light": Qt.ColorScheme.Light, "dark": Qt.ColorScheme.Dark}
    hints.setColorScheme(schemes.get(choice, Qt.ColorScheme.Unknown))
    _dark = schemes.get(choice, hints.colorScheme()) == Qt.ColorScheme.Dark
    palette = QPalette(colour("button"), colour("window"))
    for name, roles in _PALETTE.items():
        for role in roles:
            palette.setColor(role, colour(name))
    for role in _PALETTE["text"]:
        palette.setColor(QPalette.ColorGroup.Disabled, role, colour("disabled"))
    names = {str(name): colour(name).name() for name in _COLOURS}
    sheet = _STYLE.format(**names)
    for tone in Tone:
        wash = colour(tone, 30).name(QColor.NameFormat.HexArgb)
        sheet += _TONE_STYLE.format(tone=tone, colour=names[tone], base=names["base"], wash=wash)
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    application.setPalette(palette)
    application.setStyleSheet(sheet)
