"""Syntax colouring."""

from PySide6.QtGui import QTextDocument

from catalog_admin.gui.theme import colour
from catalog_admin.gui.widgets.sql_colours import SqlHighlighter
from catalog_admin.service.columns.tones import Tone


def coloured(sql, tone):
    document = QTextDocument(sql)
    SqlHighlighter(document).rehighlight()
    blocks = map(document.findBlockByNumber, range(document.blockCount()))
    return [
        block.text().encode("utf-16-le")[2 * part.start : 2 * (part.start + part.length)].decode("utf-16-le")
        for block in blocks
        for part in block.layout().formats()
        if part.format.foreground().color() == colour(tone)
    ]


def test_names_strings_and_comments_hide_what_they_hold(application):
    sql = "update [Set's] SET a = N'\N{GRINNING FACE} it''s -- from' WHERE b = @id -- isn't\nGO"
    assert coloured(sql, Tone.INFO) == ["update", "SET", "WHERE", "GO"]
    assert coloured(sql, Tone.BAD) == ["N'\N{GRINNING FACE} it''s -- from'"]
    assert coloured(sql, Tone.GOOD) == ["-- isn't"]
    assert coloured(sql, Tone.SPECIAL) == ["@id"]


def test_a_string_or_comment_may_span_lines(application):
    sql = "PRINT 'a\n\n''select' /* if\nend */ GO"
    assert coloured(sql, Tone.INFO) == ["PRINT", "GO"]
    assert coloured(sql, Tone.BAD) == ["'a", "''select'"]
    assert coloured(sql, Tone.GOOD) == ["/* if", "end */"]
