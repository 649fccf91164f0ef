"""A query in plain words."""

from collections.abc import Mapping

from sqlglot import exp

from rag_cli.tables.written.fields import Field
from rag_cli.text.dates import spelled
from rag_cli.text.numbers import write_number

_PHRASES: dict[type[exp.Expr], str] = {
    exp.Sum: "the sum of {}", exp.Avg: "the mean of {}", exp.Min: "the lowest {}", exp.Max: "the highest {}",
    exp.Abs: "the size of {}", exp.Neg: "minus {}", exp.Paren: "({})", exp.Subquery: "({})", exp.Not: "not ({})",
    exp.Add: "{} plus {}", exp.Sub: "{} minus {}", exp.Mul: "{} times {}", exp.Div: "{} divided by {}",
    exp.And: "{} and {}", exp.Or: "{} or {}", exp.Is: "{} is {}", exp.Null: "empty", exp.Like: "{} is like {}",
    exp.EQ: "{} is {}", exp.NEQ: "{} is not {}", exp.Between: "{} is from {} to {}", exp.Exists: "there is {}",
    exp.GT: "{} is over {}", exp.GTE: "{} is at least {}", exp.LT: "{} is under {}", exp.LTE: "{} is at most {}",
    exp.Alias: "{}", exp.Round: "{}", exp.Cast: "{}", exp.Coalesce: "{}", exp.Lower: "{}", exp.Upper: "{}",
    exp.Where: "{}", exp.Having: "{}", exp.Ordered: "{}", exp.Distinct: "{}", exp.Star: "each row",
    exp.If: "if {} then {}", exp.Union: "{}, and {}", exp.CurrentDate: "today",
}  # fmt: skip
_IN_TIME = {" over ": " after ", " at least ": " not before ", " under ": " before ", " at most ": " not after "}


def described(node: exp.Expr, fields: Mapping[str, Field]) -> str:
    parts = [described(child, fields) for child in node.iter_expressions()] if type(node) is not exp.Select else []
    field = fields.get(node.this.name) if isinstance(node.this, exp.Column) else None
    match node:
        case exp.Select():
            return _select(node, fields)
        case exp.Column():
            return fields[node.name].label if node.name in fields else node.name.replace("_", " ")
        case exp.Literal():
            return _literal(node, fields)
        case exp.Count():
            return f"the number of different values of {parts[0]}" if node.find(exp.Distinct) else "the number of rows"
        case exp.In():
            is_text = field and field.column.kind == "text" and node.expressions
            return f"{parts[0]} is {field.column.spelled(parts[1:]) if field and is_text else ' or '.join(parts[1:])}"
        case exp.Not(this=exp.In() | exp.Is()):
            return parts[0].replace(" is ", " is not ", 1)
        case exp.Case():
            return f"({', otherwise '.join(parts)})"
    phrase = _PHRASES.get(type(node), f"the {node.key} of {' and '.join(['{}'] * len(parts))}")
    for word, in_time in _IN_TIME.items() if field and field.column.kind == "date" else ():
        phrase = phrase.replace(word, in_time)
    return phrase.format(*parts, "", "")


def _literal(node: exp.Literal, fields: Mapping[str, Field]) -> str:
    other = node.parent.this if node.parent else None
    field = fields.get(other.name) if isinstance(other, exp.Column) else None
    if field and field.kind in ("month", "month_number") and "%" not in node.name:
        return spelled(node.name if field.kind == "month" else f"????-{node.name}")
    return write_number(float(node.name)) if node.is_number and float(node.name) > 9999 else node.name


def _select(select: exp.Select, fields: Mapping[str, Field]) -> str:
    def words(node: exp.Expr) -> str:
        node = node.this if isinstance(node, exp.Ordered) else node
        if isinstance(node, exp.Literal) and node.is_int and 0 < int(node.name) <= len(select.selects):
            node = select.selects[int(node.name) - 1]
        named = [own for own in select.selects if isinstance(node, exp.Column) and own.alias == node.name]
        return described(named[0] if named else node, fields)

    group, order, limit = (select.args.get(key) for key in ("group", "order", "limit"))
    keys = list(map(words, group.expressions)) if group else []
    ranked = words(order.expressions[0]) if order and limit else ""
    shown = [own for own in (described(each, fields) for each in select.selects) if own != ranked] or [ranked]
    text = " and ".join(own if own.startswith(("the ", "(")) else f"the {own}" for own in shown)
    if ranked and order and limit:
        count, end = limit.expression.name, "highest" if order.expressions[0].args.get("desc") else "lowest"
        text += f" with the {'' if count == '1' else f'{count} '}{end} {ranked.removeprefix('the ')}"
        text += f", after the first {offset.expression.name}" if (offset := select.args.get("offset")) else ""
    elif keys:
        figures = [own for own in shown if own not in keys]
        text = (
            f"{' and '.join(figures) or 'one line'} for each {' and '.join(key.removeprefix('the ') for key in keys)}"
        )
    for source in [*select.ctes, *([own.this] if (own := select.args.get("from_")) else [])]:
        text += f", from ({described(source.this, fields)})" if isinstance(source, exp.Subquery | exp.CTE) else ""
    tests = [described(own, fields) for key in ("where", "having") if (own := select.args.get(key))]
    text += f" where {' and '.join(tests)}" if tests else ""
    return text + (f", the first {limit.expression.name} only" if limit and not order else "")
