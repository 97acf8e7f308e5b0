"""Turn a T-SQL query into SQLite's SQL, and work out the names and types of its result."""

from functools import lru_cache
from typing import ClassVar, NamedTuple

import sqlglot
from sqlglot import exp
from sqlglot.dialects.sqlite import SQLite
from sqlglot.dialects.tsql import TSQL
from sqlglot.generator import Generator

from .datatypes import MAX, MOMENTS, TEXTS, SqlType, narrow, sql_type
from .errors import UNSUPPORTED, SqlError
from .functions import NATIVE, RENAMED, RESULT_TYPES
from .tables import literal, quoted

_AGGREGATES = ("count", "count_big", "max", "min", "sum")
_SAME_AS_FIRST_ARGUMENT = ("abs", "first_value", "lag", "lead", "max", "min", "nullif")
_PRECEDENCE = [
    *("varbinary", "char", "varchar", "nchar", "nvarchar", "bit", "tinyint", "smallint", "int", "bigint"),
    *("decimal", "float", "date", "datetime", "datetime2", "datetimeoffset"),
]
_BYTES = exp.DataType.build("varbinary(max)", dialect="tsql")
_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)


class Query(NamedTuple):
    """A type is None where only the values can tell. `assigns` lists the variables of SELECT @x = ..."""

    sql: str
    names: list[str]
    types: list[SqlType | None]
    assigns: list[str]


class Needs(NamedTuple):
    tables: tuple[tuple[str, ...], ...]
    variables: tuple[str, ...]
    locks: bool


class _Parser(TSQL.parser_class):
    """Leaves function calls as written, since functions.py has them under their own names."""

    FUNCTIONS: ClassVar = {}
    FUNCTION_PARSERS: ClassVar = {
        name: TSQL.parser_class.FUNCTION_PARSERS[name]
        for name in ("CAST", "TRY_CAST", "CONVERT", "TRY_CONVERT")
    }


@lru_cache(maxsize=4096)
def parse_query(text):
    dialect = TSQL()
    try:
        (tree,) = _Parser(dialect=dialect).parse(dialect.tokenize(text), text)
    except sqlglot.errors.SqlglotError as error:
        raise SqlError(102, text=f"Incorrect syntax: {error}") from None
    if not isinstance(tree, exp.Query) or tree.args.get("into") or tree.args.get("for_"):
        raise SqlError(UNSUPPORTED, text)
    return tree


@lru_cache(maxsize=4096)
def needs(text):
    """What the query refers to, which the caller must look up for `translate`."""
    tree = parse_query(text)
    common = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    names = dict.fromkeys(table_name(table) for table in tree.find_all(exp.Table))
    variables = [_variable(node) for node in tree.find_all(exp.Parameter) if _is_scalar_variable(node)]
    hints = {word.name.upper() for hint in tree.find_all(exp.WithTableHint) for word in hint.expressions}
    return Needs(
        tuple(name for name in names if ".".join(name).lower() not in common),
        tuple(dict.fromkeys(variables)),
        bool(hints & {"UPDLOCK", "XLOCK", "TABLOCKX"}),
    )


@lru_cache(maxsize=4096)
def translate(text, tables, variable_types):
    """`tables` and `variable_types` are in the order of `needs(text)`, as are the parameters :v0, :v1..."""
    tree, needed = parse_query(text).copy(), needs(text)
    assigns = []
    for selected in list(tree.selects):
        if isinstance(selected, exp.EQ) and isinstance(selected.left, exp.Parameter):
            assigns.append(_variable(selected.left))
            selected.replace(selected.right)
    scope = _Scope(
        dict(zip(needed.tables, tables, strict=True)),
        dict(zip(needed.variables, variable_types, strict=True)),
    )
    for select in tree.find_all(exp.Select):
        _check_grouping(select)
    outputs = scope.outputs(tree)
    sql = _Writer(scope).generate(tree, copy=False)
    return Query(sql, [name for name, _ in outputs], [kind for _, kind in outputs], assigns)


def table_name(table):
    if isinstance(table.this, exp.Parameter):
        return (_variable(table.this),)
    return tuple(part.name for part in table.parts)


def table_label(source):
    """The name by which columns refer to something in a FROM clause."""
    return source.alias or table_name(source)[-1].lstrip("@")


def sources(select):
    start = select.args.get("from_")
    return [clause.this for clause in ([start] if start else []) + (select.args.get("joins") or [])]


def _variable(node):
    return "@" + (_variable(node.this) if isinstance(node.this, exp.Parameter) else node.name.lower())


def _is_scalar_variable(node):
    return not isinstance(node.parent, exp.Parameter | exp.Table)


def _function(node):
    return node.name.lower() if isinstance(node, exp.Anonymous) else None


def _check_grouping(select):
    """SQLite would pick any row's value for a column that is neither grouped nor aggregated."""

    def is_aggregate(node):
        return _function(node) in _AGGREGATES and not isinstance(node.parent, exp.Window)

    def walk(stop):
        for selected in select.expressions:
            yield from selected.walk(prune=lambda node: isinstance(node, exp.Query) or stop(node))

    groups = select.args["group"].expressions if select.args.get("group") else []
    if groups or any(is_aggregate(node) for node in walk(is_aggregate)):
        grouped = {group.name.lower() for group in groups if isinstance(group, exp.Column)}
        for node in walk(lambda node: is_aggregate(node) or node in groups):
            if isinstance(node, exp.Column) and node.name.lower() not in grouped:
                raise SqlError(8120, node.name)


def _widest(types):
    known = [kind for kind in types if kind]
    if not known:
        return None
    best = max(known, key=lambda kind: (_PRECEDENCE.index(kind.name), kind.size))
    if best.name not in TEXTS:
        return best
    if len(known) < len(types):
        return None
    sizes = [kind.size for kind in known]
    return best._replace(size=MAX if MAX in sizes or max(sizes) > 4000 else max(sizes))


class _Scope:
    def __init__(self, tables, variables):
        self.tables = tables
        self.variables = variables
        self._open_ctes = set()

    def outputs(self, query):
        """The name and type of each column of a query."""
        query = query.unnest()
        if isinstance(query, exp.SetOperation):
            pairs = zip(self.outputs(query.left), self.outputs(query.right), strict=False)
            return [(name, _widest([left, right])) for (name, left), (_, right) in pairs]
        found = []
        for selected in query.expressions:
            if isinstance(selected, exp.Star | exp.Column) and selected.is_star:
                found += self._visible_columns(query, selected.text("table"))
            else:
                name = selected.output_name if isinstance(selected, exp.Alias | exp.Column) else ""
                found.append((name, self.type_of(selected)))
        return found

    def _visible_columns(self, select, label):
        matching = [each for each in sources(select) if label.lower() in ("", table_label(each).lower())]
        return [column for source in matching for column in self._columns(source)]

    def _columns(self, source):
        if isinstance(source, exp.Values):
            columns = zip(*(row.expressions for row in source.expressions), strict=False)
            found = [("", self.common_type(column)) for column in columns]
        elif isinstance(source, exp.Subquery | exp.CTE):
            found = self.outputs(source.this)
        elif not isinstance(source, exp.Table):
            raise SqlError(UNSUPPORTED, source.sql("tsql"))
        elif table := self.tables.get(table_name(source)):
            return [(column.name, column.type) for column in table.columns]
        else:
            return self._cte_columns(source)
        names = source.alias_column_names or [name for name, _ in found]
        return [(name, kind) for name, (_, kind) in zip(names, found, strict=False)]

    def _cte_columns(self, table):
        name = table.name.lower()
        if name in self._open_ctes:
            return []
        self._open_ctes.add(name)
        found = self._columns(
            next(cte for cte in table.root().find_all(exp.CTE) if cte.alias.lower() == name)
        )
        self._open_ctes.remove(name)
        return found

    def common_type(self, nodes):
        return _widest([self.type_of(node) for node in nodes if node and not isinstance(node, exp.Null)])

    def type_of(self, node):
        match node:
            case exp.Alias() | exp.Paren() | exp.Window() | exp.Collate() | exp.Neg():
                return self.type_of(node.this)
            case exp.Column():
                return self._column_type(node)
            case exp.Parameter():
                return self.variables[_variable(node)]
            case exp.Cast():
                return sql_type(node.to.sql("tsql"), 30)
            case exp.Convert():
                return sql_type(node.this.sql("tsql"), 30)
            case exp.Subquery():
                return self.outputs(node)[0][1]
            case exp.Case():
                return self.common_type(
                    [each.args["true"] for each in node.args["ifs"]] + [node.args["default"]]
                )
            case exp.CurrentTimestamp():
                return RESULT_TYPES["getdate"]
            case exp.National() | exp.Literal() if isinstance(node, exp.National) or node.is_string:
                size = MAX if len(node.name) > 2000 else 2 * len(node.name) + 1
                return SqlType("nvarchar" if isinstance(node, exp.National) else "varchar", size)
            case exp.Literal() if node.is_int:
                return SqlType("int" if int(node.name) < 2**31 else "bigint")
            case exp.Anonymous():
                return self._result_type(_function(node), node.expressions)
        return None

    def _result_type(self, function, arguments):
        if function in _SAME_AS_FIRST_ARGUMENT:
            return self.type_of(arguments[0])
        if function in ("coalesce", "isnull", "iif"):
            return self.common_type(arguments[function == "iif" :])
        if function == "dateadd":
            kind = self.type_of(arguments[2])
            return kind if kind and kind.name in MOMENTS else RESULT_TYPES["getdate"]
        return RESULT_TYPES.get(function)

    def _column_type(self, column):
        select = column.parent_select
        while select:
            if not any(_contains(source, column) for source in sources(select)):
                for name, kind in self._visible_columns(select, column.table):
                    if name.lower() == column.name.lower():
                        return kind
            select = None if isinstance(select.parent, exp.CTE) else select.parent_select
        return None


def _contains(ancestor, node):
    while node is not None and node is not ancestor:
        node = node.parent
    return node is ancestor


class _Writer(SQLite.generator_class):
    """sqlglot calls the method named after each kind of node."""

    TRANSFORMS: ClassVar = Generator.TRANSFORMS

    def __init__(self, scope):
        super().__init__(dialect="sqlite")
        self._scope = scope
        self._numbers = {name: number for number, name in enumerate(scope.variables)}

    def preprocess(self, tree):
        return tree

    def identifier_sql(self, node):
        return quoted(node.name)

    def column_sql(self, node):
        return (quoted(node.table.lstrip("@")) + "." if node.table else "") + self.sql(node, "this")

    def table_sql(self, node):
        table = self._scope.tables.get(table_name(node))
        return f"{table.source if table else quoted(node.name)} AS {quoted(table_label(node))}"

    def values_sql(self, node, **_):
        names = [f"column{at} AS {quoted(name)}" for at, name in enumerate(node.alias_column_names, 1)]
        rows = ", ".join(self.sql(row) for row in node.expressions)
        return f"(SELECT {', '.join(names) or '*'} FROM (VALUES {rows})) AS {quoted(node.alias)}"

    def tablealias_sql(self, node):
        columns = ", ".join(quoted(column.name) for column in node.columns)
        return quoted(node.name) + (f"({columns})" if columns else "")

    def select_sql(self, node):
        node.set("options", None)
        sql = super().select_sql(node)
        is_arm = isinstance(node.parent, exp.SetOperation)
        return f"SELECT * FROM ({sql})" if is_arm and node.args.get("limit") else sql

    def subquery_sql(self, node, sep=" AS "):
        sql = super().subquery_sql(node, sep)
        return f"SELECT * FROM {sql}" if isinstance(node.parent, exp.SetOperation) else sql

    def parameter_sql(self, node):
        return f":v{self._numbers[_variable(node)]}"

    def literal_sql(self, node):
        return literal(narrow(node.name)) if node.is_string else node.name

    def national_sql(self, node, prefix=""):
        return literal(node.name)

    def boolean_sql(self, node):
        raise SqlError(207, str(node.this).lower())

    def currenttimestamp_sql(self, node):
        return "t_getdate()"

    def collate_sql(self, node):
        name = node.expression.name.upper()
        ignores_case = "_CI" in name or name == "DATABASE_DEFAULT"
        return f"{self.sql(node, 'this')} COLLATE {'text' if ignores_case else 'RTRIM'}"

    def add_sql(self, node):
        return f"t_plus({self.sql(node.left)}, {self.sql(node.right)})"

    def div_sql(self, node):
        return f"{self.sql(node.left)} / {self.sql(node.right)}"

    def cast_sql(self, node, safe_prefix=None):
        return self._cast(node.this, node.to, None, isinstance(node, exp.TryCast))

    trycast_sql = cast_sql

    def convert_sql(self, node):
        return self._cast(node.expression, node.this, node.args.get("style"), bool(node.args.get("safe")))

    def _cast(self, value, target, style, is_try):
        source = self._scope.type_of(value) or SqlType("")
        types = f"{literal(target.sql('tsql'))}, {literal(source.name)}, {source.size}"
        return f"t_cast({self.sql(value)}, {types}, {self.sql(style) or 'NULL'}, {int(is_try)})"

    def anonymous_sql(self, node):
        name, arguments = _function(node), [self.sql(argument) for argument in node.expressions]
        if name in ("max", "min", "sum") and self._scope.type_of(node.expressions[0]) == sql_type("bit"):
            raise SqlError(8117, name)
        if name == "datalength":
            return f"length({self._cast(node.expressions[0], _BYTES, None, False)})"
        if name in ("dateadd", "datediff", "datediff_big"):
            arguments[0] = literal(node.expressions[0].name.lower())
        name = name if name in NATIVE else RENAMED.get(name, f"t_{name}")
        return f"{name}({', '.join(arguments)})"

    def sql(self, node, key=None, comment=True):
        """Give a comparison's left side its collation, which SQLite would take only from a bare column."""
        sql = super().sql(node, key, comment)
        if key or not isinstance(node, exp.Expr) or node.arg_key != "this":
            return sql
        comparison = node.parent
        if not isinstance(comparison, _COMPARISONS) or comparison.find(exp.Collate):
            return sql
        kind = self._scope.common_type([node, comparison.args.get("expression")])
        if kind is None or kind.name in TEXTS:
            return f"({sql}) COLLATE text"
        return f"({sql}) COLLATE moment" if kind.name in MOMENTS else sql
