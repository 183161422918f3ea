"""One value changed in the text of a Python, TOML or CSV file, and every other character left alone."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import AoT, Array, InlineTable

from ..data.readers.cells import decimal_marks
from ..data.readers.tables import is_header
from ..data.values import Keys, freeze, same
from ..errors import HotcueError


class Unfit(HotcueError):
    """This file cannot take the value, though another may."""


def python(text: str, line: int, name: str, value: Any) -> str:
    """Replaces the default in `name = tunable(...)`, unless that is a formula, which would be lost."""
    try:
        statements = [
            node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Assign | ast.AnnAssign)
        ]
        call = next(
            node.value
            for node in statements
            if isinstance(node.value, ast.Call) and node.value.lineno == line
            if re.match(rf"[\w.]*\b{re.escape(name)}\b", ast.unparse(node))
        )
        old = next(iter([*call.args, *(word.value for word in call.keywords if word.arg == "default")]))
        ast.literal_eval(old)
    except (SyntaxError, StopIteration, ValueError):
        raise Unfit(f"line {line} does not give {name} a plain value") from None
    lines = text.encode().splitlines(keepends=True)  # Columns count bytes.
    start = sum(map(len, lines[: old.lineno - 1])) + old.col_offset
    end = sum(map(len, lines[: (old.end_lineno or 1) - 1])) + (old.end_col_offset or 0)
    data = b"".join(lines)
    spelt = json.dumps(value, ensure_ascii=False) if type(value) is str and data[start] == 34 else repr(value)
    return (data[:start] + spelt.encode() + data[end:]).decode()


def toml(text: str, keys: Keys, value: Any, before: Any = None) -> str:
    """`before` is what the files add up to now, for a list that this one only patches."""
    try:
        table: Any = tomlkit.parse(text)
        document = table
        for depth, key in enumerate(keys[:-1], 1):
            if key not in table:
                inline = isinstance(table, InlineTable) or (table is document and bool(text) and depth > 1)
                table[key] = tomlkit.inline_table() if inline else tomlkit.table(depth < len(keys) - 1)
            table = table[key]
            if not isinstance(table, dict):
                raise Unfit(f"{key} is not a table there")
        written = table.get(keys[-1])
        if isinstance(value, list | tuple) and not isinstance(written, list):
            value = _list_patch(
                freeze(_unwrapped(written)) if isinstance(written, dict) else {}, before, value
            )
        _assign(table, keys[-1], value)
        return tomlkit.dumps(document)
    except (TOMLKitError, ValueError, TypeError) as error:
        raise Unfit(str(error)) from None


def _list_patch(patch: dict[str, Any], before: Any, after: Any) -> dict[str, Any]:
    """A list of tables, such as a map's objects, is patched item by item: the rest follow later edits."""
    if (
        "$set" in patch
        or not isinstance(before, tuple)
        or not all(isinstance(i, dict) for i in (*before, *after))
    ):
        return {"$set": after}
    added, removed = _without(after, before), _without(before, after)
    appends, removes = patch.get("$append", ()), patch.get("$remove", ())
    return {
        "$append": _without(appends, removed) + _without(added, removes),
        "$remove": _without(removes, added) + _without(removed, appends),
    }


def _without(items: Any, unwanted: Any) -> list[Any]:
    gone = set(map(identity, unwanted))
    return [item for item in items if identity(item) not in gone]


def identity(item: Any) -> str:
    return json.dumps(item, sort_keys=True, default=str)


def _assign(holder: Any, key: str | int, value: Any) -> None:
    """Goes into tables and lists, so that what is the same keeps its spelling and its comments."""
    old = holder[key] if isinstance(key, int) or key in holder else None
    if isinstance(old, dict) and isinstance(value, dict):
        for name in old.keys() - value.keys():
            del old[name]
        for name, item in value.items():
            _assign(old, name, item)
    elif isinstance(old, list) and isinstance(value, list | tuple) and (value or isinstance(old, Array)):
        _assign_items(old, value)
    elif old is None or not same(_unwrapped(old), value):
        holder[key] = _item(value, inline=isinstance(holder, InlineTable | Array))


def _assign_items(old: Any, new: Any) -> None:
    matcher = SequenceMatcher(
        None, [identity(_unwrapped(item)) for item in old], [*map(identity, new)], False
    )
    if isinstance(old, Array) and not old and any(isinstance(item, dict) for item in new):
        old.multiline(True)
    for how, start, end, new_start, new_end in reversed(matcher.get_opcodes()):
        paired = 0 if how == "equal" else min(end - start, new_end - new_start)
        for offset in range(paired):
            _assign(old, start + offset, new[new_start + offset])
        if how != "equal":
            for index in reversed(range(start + paired, end)):
                del old[index]
            for index, item in enumerate(new[new_start + paired : new_end], start + paired):
                old.insert(index, _item(item, inline=not isinstance(old, AoT)))


def _unwrapped(item: Any) -> Any:
    return item.unwrap() if hasattr(item, "unwrap") else item


def _item(value: Any, inline: bool) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table() if inline else tomlkit.table()
        for key, item in value.items():
            table[key] = _item(item, inline or isinstance(item, dict))
        return table
    if isinstance(value, list | tuple):
        array = tomlkit.array()
        array.extend(_item(item, True) for item in value)
        return array.multiline(not inline and any(isinstance(item, dict) for item in value))
    return tomlkit.item(value)


def csv(text: str, id: str, keys: Keys, value: Any) -> str:
    """Replaces one cell, in the table's own way of writing numbers."""
    tables = {mark: list(_rows(text, mark)) for mark in ",;\t|" if mark in text}
    headers = {
        mark: next((row for row in rows if is_header([*map(_content, row)])), [])
        for mark, rows in tables.items()
    }
    try:
        mark = max(headers, key=lambda mark: len(headers[mark]))
        names = [re.sub(r"\s", "", _content(cell).lower()).replace("_", "") for cell in headers[mark]]
        ids, column = names.index("id"), names.index(".".join(keys).lower().replace("_", ""))
        row = next(row for row in tables[mark] if [*map(_content, row[ids : ids + 1])] == [id])
    except (ValueError, StopIteration):
        raise Unfit(f"the table has no cell for {id} under {'.'.join(keys)}") from None
    cells = [[_content(cell) for cell in column if cell] for column in zip_longest(*tables[mark])]
    marks = decimal_marks(cells[column]) or decimal_marks(cell for column in cells for cell in column)
    cell = row[min(column, len(row) - 1)]
    old = cell[0].strip() if column < len(row) else ""
    spelt = _spell(value, old.strip('"'), comma=marks == {","} or (not marks and mark == ";"))
    if old.startswith('"') or re.search(rf'[{mark}"\r\n]', spelt):
        spelt = '"' + spelt.replace('"', '""') + '"'
    if column >= len(row):
        return text[: cell.end()] + mark * (column - len(row) + 1) + spelt + text[cell.end() :]
    start = cell.start() + (cell[0].index(old) if old else len(cell[0]))
    return text[:start] + spelt + text[start + len(old) :]


def _rows(text: str, mark: str) -> Iterator[list[re.Match[str]]]:
    """The csv module gives no positions."""
    cell, at = re.compile(rf'(?: *"(?:[^"]|"")*+")?[^{mark}\r\n]*'), 0
    while at < len(text):
        row: list[re.Match[str]] = []
        while not row or text[at - 1 : at] == mark:
            row.append(found := cell.match(text, at))  # type: ignore[arg-type]
            at = found.end() + 1  # type: ignore[union-attr]
        yield row


def _content(cell: re.Match[str]) -> str:
    text = cell[0].strip()
    return text[1:-1].replace('""', '"').strip() if text.startswith('"') else text


def _spell(value: Any, old: str, comma: bool) -> str:
    if isinstance(value, bool):
        return str(value).upper() if old.isupper() else str(value).lower()
    if isinstance(value, int | float):
        text = f"{value * 100:.12g}%" if old.endswith("%") else repr(value)
        text = text if re.search(r"[.,]", old) else text.removesuffix(".0")
        # Three decimals could be read as thousands.
        text += "0" * bool(re.search(r"[1-9].*\.\d{3}$", text))
        return text.replace(".", ",") if comma else text
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        raise Unfit("a spreadsheet would take this text for a formula")
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
