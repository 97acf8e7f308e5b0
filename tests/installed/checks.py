"""What must hold for the product however it was installed."""

import json

from catalog_admin.gui.dialogs.manual import FOR_DEVELOPERS
from catalog_admin.gui.shell.catalog_view import PAGES
from catalog_admin.service.library_trials import TRIALS
from layout import ROOT


def answer(done):
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return json.loads(done.stdout)


def assert_every_page_opened(done, folder):
    """Judges a run with CATALOG_ADMIN_SELF_TEST set to the folder."""
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    result = json.loads((folder / "result.json").read_bytes())
    assert result["faults"] == []
    assert list(result["pages"]) == [page.key for page in PAGES]
    assert result["libraries"] == list(TRIALS)
    assert set(result["manual"]) == {page.stem for page in ROOT.glob("docs/*.md")} - set(FOR_DEVELOPERS)
