"""Split a T-SQL batch into statements and control flow. Semicolons are optional, as on the server."""

import re
from functools import lru_cache
from typing import NamedTuple

from .errors import SqlError

_TOKEN = re.compile(
    r"""\s+ | --[^\r\n]* | /\*
    | (?P<token> N?'(?:[^']|'')*' | \[(?:[^]]|]])*] | "(?:[^"]|"")*"
        | \d+\.\d+ | [\w@#$]+ | [<>!+-]= | <> | .)""",
    re.VERBOSE | re.DOTALL,
)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_GO = re.compile(r"^[ \t]*GO[ \t]*\r?$", re.IGNORECASE | re.MULTILINE)
_QUERIES = {"SELECT", "INSERT", "UPDATE", "DELETE"}
_BOUNDARIES = _QUERIES | {
    *("ALTER", "BEGIN", "COMMIT", "CREATE", "DECLARE", "DROP", "ELSE", "END", "EXEC", "EXECUTE", "IF"),
    *("PRINT", "RAISERROR", "RETURN", "ROLLBACK", "SET", "THROW", "USE", "WAITFOR", "WHILE", ";"),
}
_TRANSACTION = ("TRAN", "TRANSACTION")


class If(NamedTuple):
    condition: str
    then: tuple
    otherwise: tuple


class While(NamedTuple):
    condition: str
    body: tuple


class Try(NamedTuple):
    body: tuple
    handler: tuple


class Statement(NamedTuple):
    verb: str
    tokens: tuple[str, ...]  # those after the verb


def tokenize(text):
    tokens, position = [], 0
    while match := _TOKEN.match(text, position):
        position = _comment_end(text, position) if match[0] == "/*" else match.end()
        if match["token"]:
            tokens.append(match["token"])
    return tokens


def _comment_end(text, start):
    depth = 0
    for mark in _COMMENT_MARK.finditer(text, start):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    raise SqlError(102, "/*")


def batches(script):
    """Split at GO lines, as SSMS and sqlcmd do before they send anything."""
    return [batch for batch in _GO.split(script) if batch.strip()]


def unquote(token):
    if token[0] in '["':
        return token[1:-1].replace(token[-1] * 2, token[-1])
    return token


def name_parts(tokens):
    """The parts of the dotted name that `tokens` start with, and the tokens after it."""
    end = 1
    while end < len(tokens) and tokens[end] == ".":
        end += 2
    return [unquote(token) for token in tokens[:end:2]], tokens[end:]


def comma_separated(tokens):
    items, depth = [[]], 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if token == "," and depth == 0:
            items.append([])
        else:
            items[-1].append(token)
    return items if tokens else []


def parenthesized(tokens):
    """What stands inside the first pair of parentheses."""
    start, depth = tokens.index("("), 0
    for position in range(start, len(tokens)):
        depth += (tokens[position] == "(") - (tokens[position] == ")")
        if depth == 0:
            return tokens[start + 1 : position]
    raise SqlError(102, "(")


@lru_cache(maxsize=4096)
def parse(batch):
    return _Parser(tokenize(batch)).statements_until("")


class _Parser:
    def __init__(self, tokens):
        self._tokens = tokens
        self._words = [token.upper() for token in tokens] + ["", ""]
        self._position = 0

    def statements_until(self, *closing):
        statements = []
        while not self._accept(*closing):
            if not self._accept(";"):
                statements += self._statement()
        return tuple(statements)

    def _accept(self, *words):
        found = tuple(self._words[self._position : self._position + len(words)]) == words
        self._position += len(words) * found
        return found

    def _statement(self):
        verb, following = self._words[self._position : self._position + 2]
        if verb in ("", "END", "ELSE", ";"):
            raise SqlError(102, verb or self._tokens[-1])
        self._position += 1
        if verb == "IF":
            condition, then = " ".join(self._clause(verb)), self._statement()
            self._accept(";")
            return (If(condition, then, self._statement() if self._accept("ELSE") else ()),)
        if verb == "WHILE":
            return (While(" ".join(self._clause(verb)), self._statement()),)
        if verb == "BEGIN" and self._accept("TRY"):
            body = self.statements_until("END", "TRY", "BEGIN", "CATCH")
            return (Try(body, self.statements_until("END", "CATCH")),)
        if verb == "BEGIN" and following not in _TRANSACTION:
            return self.statements_until("END")
        return (Statement(verb, self._clause(verb)),)

    def _clause(self, verb):
        """Take tokens up to the word that starts the next statement."""
        start, depth = self._position, 0
        expected = _continuations(verb)
        while word := self._words[self._position]:
            if depth == 0 and word in _BOUNDARIES:
                previous = self._words[self._position - 1]
                if word in expected:
                    expected = _continuations(word)
                elif previous not in ("UNION", "ALL", "EXCEPT", "INTERSECT", "TABLE", "SCHEMA"):
                    break
            elif depth == 0 and word == "VALUES":
                expected = set()
            depth += (word in ("(", "CASE")) - (word in (")", "END"))
            self._position += 1
        return tuple(self._tokens[start : self._position])


def _continuations(verb):
    return {"WITH": _QUERIES, "INSERT": {"SELECT"}, "UPDATE": {"SET"}}.get(verb, set())


def clauses(tokens, *keywords):
    """Split at keywords outside parentheses. What comes before the first has the key ""."""
    found, depth, current = {"": []}, 0, ""
    for token in tokens:
        depth += (token == "(") - (token == ")")
        if depth == 0 and token.upper() in keywords and token.upper() not in found:
            current = token.upper()
            found[current] = []
        else:
            found[current].append(token)
    return found
