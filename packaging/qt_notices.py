"""Rewrites licences/qt-third-party.txt from Qt's HTML documentation, since Qt's wheels have no notices.

usage: qt_notices.py FOLDER, where FOLDER holds the documentation of qtbase and qtsvg

Debian has it in qt6-base-doc-html and qt6-svg-doc-html. The present notices are from that of 6.11.2, which
covers 6.8.2's. Wintab's notice is not renewed from there.
"""

import html
import re
import sys
from pathlib import Path

from notices import TEXTS

SHIPPED_MODULES = ("qtcore", "qtgui", "qtsvg", "qttestlib")
NOT_ON_WINDOWS = re.compile(
    "android|cocoa|dejayvu|extra-cmake|forkfd|kwin|linuxperf|qeventdispatcher-cf|xcb-xinput"
)


def notice(page: Path) -> str:
    """Return a component's name, copyright and licence text, without Qt's own description of it."""
    source = page.read_text(encoding="utf-8")
    title = re.findall(r"<h1[^>]*>(.*?)</h1>", source, re.S)[0]
    parts = re.findall(r'<pre.*?</pre>|<p><a href="https://spdx.*?</p>', source, re.S)
    name, *texts = (html.unescape(re.sub(r"<[^>]+>", "", part)).strip("\n") for part in (title, *parts))
    return "\n\n".join([f"--- {name.partition(', version')[0]} ---", *texts])


if __name__ == "__main__":
    pages = [
        page
        for module in SHIPPED_MODULES
        for page in sorted(Path(sys.argv[1]).rglob(f"{module}-attribution-*.html"))
        if not NOT_ON_WINDOWS.search(page.name)
    ]
    text = re.sub(r"(?m)[ \t]+$", "", "\n\n\n".join(map(notice, pages)))
    (TEXTS / "qt-third-party.txt").write_text(text + "\n", encoding="utf-8", newline="\n")
