"""Maps from the Tiled editor. The XML form is put in the shape of the JSON form, and both are read as one.

The usual parser opens templates and tilesets by itself, wherever they are, and gives no lines. Here every
file comes through `Source`, so that it is watched, cached and kept inside the mod.
"""

import base64
import re
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, Required, TypedDict
from xml.parsers import expat

import msgspec

from ...errors import HotcueError
from .. import limits
from ..formats import Document, Source
from ..state import line_at
from ..values import Keys
from .nested import parse_json

Node = dict[str, Any]
_WHOLE = ("id", "gid", "firstgid", "tilewidth", "tileheight")
_MEASURES = ("x", "y", "width", "height", "rotation", "offsetx", "offsety")
_LAYERS = {"layer": "tilelayer", "objectgroup": "objectgroup", "group": "group"}
_SHAPES = ("point", "ellipse", "polygon", "polyline", "text", "gid")
_SIZES = {"width": "width", "height": "height", "tile_width": "tilewidth", "tile_height": "tileheight"}


class _Property(TypedDict):
    name: str
    type: NotRequired[str]
    value: NotRequired[Any]


class _Point(TypedDict):
    x: float
    y: float


class _Element(TypedDict, total=False):
    """The types of what is read from a map, layer, object or tileset in the JSON form."""

    name: str
    id: int
    gid: int
    x: float
    y: float
    offsetx: float
    offsety: float
    rotation: float
    properties: list[_Property]


class _Object(_Element, total=False):
    width: float
    height: float
    polygon: list[_Point]
    polyline: list[_Point]


class _Layer(_Element, total=False):
    type: Required[str]
    width: int
    height: int
    data: str | list[int]
    objects: list[_Object]
    layers: "list[_Layer]"


class _Tileset(_Element):
    firstgid: int


class _File(_Element, total=False):
    width: int
    height: int
    tilewidth: int
    tileheight: int
    layers: list[_Layer]
    tilesets: list[_Tileset]
    object: _Object


def read_map(source: Source) -> Document:
    level = _load(source, source.path)
    if missing := [key for key in _SIZES.values() if key not in level]:
        raise HotcueError(f"not a Tiled map: it has no {missing[0]}", line=1)
    values: Node = {name: level[key] for name, key in _SIZES.items()}
    lines: dict[Keys, int] = {(name,): level.get("line", 1) for name in values}
    layers = list(_flatten(level, 0, 0))
    grids = [layer for layer, _, _ in layers if layer["type"] == "tilelayer"]
    if sum(grid["width"] * grid["height"] for grid in grids) > limits.CELLS:
        raise HotcueError(f"the map has more tiles than the limit of {limits.CELLS:,}", line=1)
    tiles: Node = {}
    objects: list[Node] = []
    templates: dict[str, Node] = {}
    for layer, x, y in layers:
        name, line = layer.get("name", ""), layer.get("line", 1)
        if layer["type"] == "tilelayer":
            if name in tiles:
                raise HotcueError(f"two tile layers are called {name!r}; rename one", line=line)
            tiles[name], lines["tiles", name] = _tiles(layer), line
        for item in layer.get("objects", ()):
            lines.setdefault(("objects",), line)
            lines["objects", str(len(objects))] = item.get("line", line)
            if (template := item.get("template")) and template not in templates:
                templates[template] = _load(source, Path(template))["object"]
            objects.append(_object(templates.get(template, {}), item, name, x, y))
    tilesets = [
        {
            "first_gid": each["firstgid"],
            **{key: each[key] for key in ("name", "source", "image") if key in each},
        }
        for each in level.get("tilesets", ())
    ]
    values |= {"tiles": tiles, "objects": objects, "tilesets": tilesets}
    lines |= {(each["name"],): each.get("line", 1) for each in level.get("properties", ())}
    return Document(_with_properties(values, level), lines, by_id=False)


def _flatten(group: Node, x: float, y: float) -> Iterator[tuple[Node, float, float]]:
    for layer in group.get("layers", ()):
        offset = x + layer.get("offsetx", 0), y + layer.get("offsety", 0)
        yield layer, *offset
        yield from _flatten(layer, *offset)


def _object(template: Node, item: Node, layer: str, x: float, y: float) -> Node:
    both = template | item
    shape = next((shape for shape in _SHAPES if both.get(shape)), "rectangle")
    values = {
        "id": both.get("id", 0),
        "name": both.get("name", ""),
        "type": both.get("type") or both.get("class", ""),
    }
    values |= {"layer": layer, "shape": "tile" if shape == "gid" else shape}
    values |= {key: float(both.get(key, 0)) for key in ("x", "y", "width", "height", "rotation")}
    values["x"] += x
    values["y"] += y
    if shape in ("polygon", "polyline"):
        values["points"] = [[float(point["x"]), float(point["y"])] for point in both[shape]]
    elif shape in ("gid", "text"):
        values[shape] = both["gid"] if shape == "gid" else both["text"].get("text", "")
    return _with_properties(values, template, item)


def _with_properties(values: Node, *owners: Node) -> Node:
    custom = {}
    for each in (each for owner in owners for each in owner.get("properties", ())):
        name = each["name"]
        if values.get(name, "") != "":
            raise HotcueError(
                f"the custom property {name!r} hides Tiled's own; rename it", line=each.get("line")
            )
        value = each.get("value", "")
        custom[name] = float(value) if each.get("type") == "float" and type(value) is int else value
    return values | custom


def _tiles(layer: Node) -> list[list[int]]:
    width, count, line = layer["width"], layer["width"] * layer["height"], layer.get("line")
    if "chunks" in layer:
        raise HotcueError(
            "infinite maps are not supported; untick Infinite in the map's properties", line=line
        )
    gids = layer["data"]
    if isinstance(gids, str):
        data = base64.b64decode(gids)
        if layer.get("compression") == "zstd":
            raise HotcueError(
                "Zstandard is not supported; choose CSV or zlib as the tile layer format", line=line
            )
        if layer.get("compression"):
            data = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data, abs(4 * count) + 4)
        gids = list(struct.unpack_from(f"<{len(data) // 4}I", data))
    if len(gids) != count:
        raise HotcueError(f"the layer has {len(gids)} tiles, and its size needs {count}", line=line)
    return [gids[start : start + width] for start in range(0, count, width or 1)]


def _load(source: Source, path: Path) -> Node:
    text = source.text(path)
    try:
        return _from_xml(text) if text.lstrip().startswith("<") else _from_json(text)
    except HotcueError as error:
        error.file = str(source.path.parent / path)
        raise


def _from_json(text: str) -> Node:
    node, lines = parse_json(text)
    try:
        node = _overlaid(node, msgspec.convert(node, _File, strict=False))
    except msgspec.ValidationError as error:
        keys = tuple(re.findall(r"\w+", str(error).partition(" - at ")[2]))
        raise HotcueError(f"not as Tiled writes it: {error}", line=line_at(lines, keys, "")[1]) from None
    _number_lines(node, (), lines)
    return dict(node)


def _number_lines(node: Node, keys: Keys, lines: dict[Keys, int]) -> None:
    for key in ("properties", "layers", "objects"):
        for index, each in enumerate(node.get(key, ())):
            each["line"] = lines.get(inside := (*keys, key, str(index)), 1)
            _number_lines(each, inside, lines)


def _overlaid(whole: Any, checked: Any) -> Any:
    """`checked`, with what the check left out of `whole` put back."""
    if isinstance(checked, dict):
        return whole | {key: _overlaid(whole[key], value) for key, value in checked.items()}
    is_nested = isinstance(checked, list) and checked and isinstance(checked[0], dict)
    return list(map(_overlaid, whole, checked)) if is_nested else checked


def _from_xml(text: str) -> Node:
    parser = expat.ParserCreate()
    stack: list[tuple[Node, list[str]]] = [({}, [])]

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(stack) > limits.NESTING:
            raise ValueError(f"nested deeper than the limit of {limits.NESTING}")
        node: Node = {**attributes, "line": parser.CurrentLineNumber}
        for key in attributes.keys() & {*_WHOLE, *_MEASURES}:
            node[key] = _number(key, attributes[key], whole=key in _WHOLE or tag in ("map", "layer"))
        stack.append((node, []))

    def end(tag: str) -> None:
        node, pieces = stack.pop()
        _adopt(stack[-1][0], tag, node, "".join(pieces))

    def refuse_entity(*_: object) -> None:
        raise ValueError("a map may not declare XML entities")

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = lambda piece: stack[-1][1].append(piece)
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        raise HotcueError(f"not valid XML: {expat.ErrorString(error.code)}", line=error.lineno) from None
    except ValueError as error:
        raise HotcueError(str(error), line=parser.CurrentLineNumber) from None
    top = stack[0][0]
    return dict(top.get("map") or top.get("template") or {})


def _number(name: str, text: str, whole: bool) -> int | float:
    try:
        return int(text) if whole else float(text)
    except ValueError:
        raise ValueError(
            f"{name} must be a {'whole ' if whole else ''}number, not {text.strip()[:40]!r}"
        ) from None


def _adopt(parent: Node, tag: str, node: Node, text: str) -> None:
    """Put a finished element where the JSON form has it."""
    if tag in _LAYERS:
        parent.setdefault("layers", []).append(node | {"type": _LAYERS[tag]})
    elif tag == "property":
        parent.setdefault("properties", []).append(node | {"value": _property(node, node.get("value", text))})
    elif tag == "properties":
        parent["properties"] = node.get("properties", [])
    elif tag == "data":
        parent |= {key: node[key] for key in ("compression", "chunks") if key in node}
        if node.get("encoding") == "csv":
            parent["data"] = _csv_tiles(text, node["line"])
        else:
            parent["data"] = (
                text if node.get("encoding") else [tile.get("gid", 0) for tile in node.get("tiles", ())]
            )
    elif tag in ("polygon", "polyline"):
        points = (point.split(",") for point in node.get("points", "").split())
        parent[tag] = [{"x": _number("x", x, False), "y": _number("y", y, False)} for x, y in points]
    elif tag == "image":
        parent[tag] = node.get("source", "")
    else:
        parent[tag] = node | {"text": text} if tag == "text" else node
        parent.setdefault(f"{tag}s", []).append(node)


def _csv_tiles(text: str, first_line: int) -> list[int]:
    gids: list[int] = []
    for line, row in enumerate(text.split("\n"), first_line):
        try:
            gids += (int(gid) for gid in row.split(",") if gid.strip())
        except ValueError:
            raise HotcueError(f"a tile must be a whole number, in `{row.strip()[:60]}`", line=line) from None
    return gids


def _property(node: Node, text: str) -> Any:
    name, kind = node.get("name", ""), node.get("type")
    if kind == "class":
        return {each["name"]: each["value"] for each in node.get("properties", ())}
    if kind == "bool":
        if text not in ("true", "false"):
            raise ValueError(f"{name} must be true or false, not {text!r}")
        return text == "true"
    return _number(name, text, whole=kind != "float") if kind in ("int", "object", "float") else text
