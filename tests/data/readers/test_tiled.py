import base64
import gzip
import json
import struct
import zlib

import pytest

TMX = """<?xml version="1.0" encoding="UTF-8"?>
<map width="2" height="2" tilewidth="16" tileheight="8">
 <properties><property name="gravity" type="float" value="9"/></properties>
 <tileset firstgid="1" source="walls.tsx"/>
 <layer name="floor" width="2" height="2">{data}</layer>
 <group offsetx="10"><objectgroup name="spawns">
  <object id="1" template="door.tx" x="1" y="2.5">
   <properties><property name="wave" type="int" value="3"/></properties>
  </object>
  <object id="2" class="path"><polyline points="0,0 4,5"/></object>
 </objectgroup></group>
</map>"""
CSV = '<data encoding="csv">\n1,2,\n0,1\n</data>'
DOOR = """<template><object name="door" type="spawn"><properties>
<property name="wave" type="int" value="1"/>
<property name="lock" type="class">
<properties><property name="on" type="bool" value="true"/></properties></property>
</properties><point/></object></template>"""
BOX = {"layer": "spawns", "width": 0, "height": 0, "rotation": 0}
EXPECTED = {
    "width": 2,
    "height": 2,
    "tile_width": 16,
    "tile_height": 8,
    "gravity": 9,
    "tiles": {"floor": ((1, 2), (0, 1))},
    "tilesets": ({"first_gid": 1, "source": "walls.tsx"},),
    "objects": (
        BOX
        | {
            "id": 1,
            "name": "door",
            "type": "spawn",
            "shape": "point",
            "x": 11,
            "y": 2.5,
            "wave": 3,
            "lock": {"on": True},
        },
        BOX
        | {
            "id": 2,
            "name": "",
            "type": "path",
            "shape": "polyline",
            "x": 10,
            "y": 0,
            "points": ((0, 0), (4, 5)),
        },
    ),
}


def packed(compression, pack):
    text = base64.b64encode(pack(struct.pack("<4I", 1, 2, 0, 1))).decode()
    return f'<data encoding="base64" compression="{compression}">\n {text}\n</data>'


def level(text):
    return {"game/levels/one.tmx": text, "game/levels/door.tx": DOOR}


@pytest.mark.parametrize(
    "data",
    [
        CSV,
        packed("", bytes),
        packed("zlib", zlib.compress),
        packed("gzip", gzip.compress),
        '<data><tile gid="1"/><tile gid="2"/><tile/><tile gid="1"/></data>',
    ],
    ids=["csv", "base64", "zlib", "gzip", "xml"],
)
def test_every_layer_format(tree, data):
    assert tree.load(level(TMX.format(data=data)))["levels", "one"] == EXPECTED


def test_the_json_form_is_the_same(tree):
    objects = [
        {"id": 1, "template": "door.tx", "x": 1, "y": 2.5, "properties": [{"name": "wave", "value": 3}]},
        {"id": 2, "type": "path", "polyline": [{"x": 0, "y": 0}, {"x": 4, "y": 5}]},
    ]
    tmj = {"width": 2, "height": 2, "tilewidth": 16, "tileheight": 8}
    tmj["properties"] = [{"name": "gravity", "type": "float", "value": 9}]
    tmj["tilesets"] = [{"firstgid": 1, "source": "walls.tsx"}]
    tmj["layers"] = [
        {"type": "tilelayer", "name": "floor", "width": 2, "height": 2, "data": [1, 2, 0, 1]},
        {
            "type": "group",
            "offsetx": 10,
            "layers": [{"type": "objectgroup", "name": "spawns", "objects": objects}],
        },
    ]
    tree.write({"game/levels/door.tx": DOOR})
    for name in ("one.tmj", "two.json"):
        data = tree.load({f"game/levels/{name}": json.dumps(tmj | {"tiledversion": "1.11"})})
        assert data["levels", name[:3]] == EXPECTED


def test_a_wrong_type_in_the_json_form_names_its_line(tree):
    text = '{"width": 1.0, "height": "1", "tilewidth": 8, "tileheight": 8, "layers": [\n%s]}'
    assert tree.load({"game/levels/one.tmj": text % ""})["levels", "one"]["height"] == 1
    layer = '{"type": "objectgroup", "objects": [\n{"x": "n/a"}]}'
    assert "line 3: not as Tiled writes it" in tree.error({"game/levels/one.tmj": text % layer})


def test_a_guard_can_blame_one_object(tree):
    data = tree.load(level(TMX.format(data=CSV)))
    data.guard(lambda entries: [(("levels", "one"), "objects.0", "no doors")])
    (error,) = data.refresh(tree.write(level(TMX.format(data=CSV).replace('x="1"', 'x="2"')))).errors
    assert error.line == 10


def test_an_edited_template_reloads_the_map(tree):
    data = tree.load(level(TMX.format(data=CSV)))
    data.refresh(tree.write({"game/levels/door.tx": DOOR.replace("door", "gate")}))
    assert data["levels", "one"]["objects"][0]["name"] == "gate"
    assert data.why("levels", "one", "gravity")[0].line == 3


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('x="1"', 'x="1O"', "line 10: x must be a number, not '1O'"),
        ('value="3"', 'value="three"', "line 11: wave must be a whole number"),
        ("0,1\n", "0\n", "line 5: the layer has 3 tiles, and its size needs 4"),
        ("1,2,", "1,z,", "line 6: a tile must be a whole number"),
        ("</group>", "", "line 15: not valid XML"),
        ('"gravity"', '"width"', "line 3: the custom property 'width' hides Tiled's own"),
        ('"floor" width="2"', '"floor" width="9000000"', "more tiles than the limit"),
        ("<map", '<!DOCTYPE m [<!ENTITY a "b">]><map', "may not declare XML entities"),
    ],
)
def test_mistakes_name_their_line(tree, old, new, message):
    assert message in tree.error(level(TMX.format(data=CSV).replace(old, new)))
