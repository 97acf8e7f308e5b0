"""Syntax colouring for the T-SQL that the program writes."""

import re

from PySide6.QtGui import QSyntaxHighlighter

from catalog_admin.gui.theme import colour
from catalog_admin.service.columns.tones import Tone

_KEYWORDS = (
    "ALL|AND|APPLY|AS|ASC|BEGIN|BETWEEN|BREAK|BY|CASE|CAST|CATCH|CLOSE|COLLATE|COMMIT|CONVERT|CREATE|CROSS|"
    "CURSOR|DEALLOCATE|DECLARE|DELETE|DESC|DISTINCT|DROP|ELSE|END|EXEC|EXECUTE|EXISTS|FETCH|FOR|FROM|GO|"
    "GROUP|HAVING|HOLDLOCK|IF|IN|INNER|INSERT|INTO|IS|ISOLATION|JOIN|LEFT|LEVEL|LIKE|LOCK_TIMEOUT|NOCOUNT|"
    "NOT|NULL|OFF|ON|OPEN|OR|ORDER|OUTER|OUTPUT|OVER|PARTITION|PRINT|RAISERROR|RETURN|ROLLBACK|SELECT|SET|"
    "TABLE|THEN|THROW|TOP|TRAN|TRANSACTION|TRY|UNION|UPDATE|UPDLOCK|USE|VALUES|WHEN|WHERE|WHILE|WITH|XACT_ABORT"
)
_TOKEN = re.compile(
    r"(?P<comment>--.*|/\*.*?(?:\*/|(?P<open_comment>$)))"
    r"|(?P<string>N?'(?:[^']|'')*+(?:'|(?P<open_string>$)))"
    r"|\[(?:[^\]]|\]\])*\]"  # A quoted name stays plain, whatever it holds.
    r"|(?P<variable>@@?\w+)"
    rf"|(?P<keyword>\b(?:{_KEYWORDS})\b)",
    re.IGNORECASE,
)
# As in SSMS: green comments, red strings and blue keywords.
_TONES = {"comment": Tone.GOOD, "string": Tone.BAD, "variable": Tone.SPECIAL, "keyword": Tone.INFO}
_CLOSED, _IN_COMMENT, _IN_STRING = range(3)  # how a line ends
_OPENERS = {_IN_COMMENT: "/* ", _IN_STRING: "' "}


class SqlHighlighter(QSyntaxHighlighter):
    """Give it a document, which then owns it."""

    def highlightBlock(self, text: str) -> None:
        opener = _OPENERS.get(self.previousBlockState(), "")
        # Qt counts in UTF-16, where a character such as an emoji takes two places.
        line = opener + re.sub("[\U00010000-\U0010ffff]", "??", text)
        self.setCurrentBlockState(_CLOSED)
        for token in _TOKEN.finditer(line):
            if token.lastgroup:
                start, end = (max(at - len(opener), 0) for at in token.span())
                self.setFormat(start, end - start, colour(_TONES[token.lastgroup]))
            if token["open_comment"] is not None:
                self.setCurrentBlockState(_IN_COMMENT)
            elif token["open_string"] is not None:
                self.setCurrentBlockState(_IN_STRING)
