from dataclasses import replace

from PySide6.QtWidgets import QComboBox, QFileDialog

from catalog_admin.gui.dialogs.compare import CompareDialog, ask_and_compare
from catalog_admin.gui.dialogs.report import ReportDialog, ReportSaved
from tests.fixing import Site, day
from tests.gui.support import cells, click, dialog_of, settle
from tests.support import write_export


def choose(qtbot, parent, path):
    chooser = dialog_of(qtbot, parent, QFileDialog)
    chooser.fileSelected.emit(str(path))
    chooser.close()


def fits_a_small_screen(dialog):
    return dialog.width() <= 853 and dialog.height() <= 448


def test_from_the_comparison_to_its_report(open_page, qtbot, window, tmp_path):
    site = Site()
    before = write_export(tmp_path / "before", site.at(19))
    open_page("today", site.set_expiry(16, day(19, 10)).nights(20, 23).at(22))
    ask_and_compare(window.workspace, window)
    choose(qtbot, window, before / "Execution.csv")
    dialog = dialog_of(qtbot, window, CompareDialog)
    assert dialog.verdict.title.text() == "The new expiry has worked."
    assert cells(dialog.findings, "Change") == ["Worse", "Ended in a loss", "Resolved", "Resolved"]
    assert dialog.findings.rows.matching[0].finding.kind == "lost_load"
    assert cells(dialog.settings, "After") == ["16"]
    click(qtbot, dialog, "Save a report")
    form = dialog_of(qtbot, window, ReportDialog)
    assert fits_a_small_screen(dialog)
    assert fits_a_small_screen(form)
    form.ticket.setText("INC-7")
    click(qtbot, form, "Save as")
    choose(qtbot, form, tmp_path / "r.html")
    dialog_of(qtbot, window, ReportSaved)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "INC-7" in page
    assert "The new expiry has worked." in page


def test_the_banner_chooses_another_code_page(open_page, qtbot, window, tmp_path):
    catalog = Site().at(19)
    packages = {**catalog.packages, 2: replace(catalog.packages[2], name="Účetnictví")}
    folder = write_export(tmp_path / "e", replace(catalog, packages=packages))
    (folder / "Package.csv").write_bytes((folder / "Package.csv").read_text("utf-8").encode("cp1250"))
    open_page("today", folder)
    box = window.view.notes.findChild(QComboBox)
    box.setCurrentIndex(box.findData("cp1250"))
    box.activated.emit(box.currentIndex())
    settle(qtbot, window)
    assert window.workspace.analysis.catalog.packages[2].name == "Účetnictví"
    assert window.view.notes.findChild(QComboBox).currentData() == "cp1250"
