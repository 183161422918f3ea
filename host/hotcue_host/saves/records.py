"""The outline of a save. Each field of the type `Value` is written as docs/save-format.md says."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from ..errors import HotcueError
from ..runtime.handle import Phase

FORMAT, VERSION = "hotcue save", 1
MOST_BYTES = 256 * 2**20
Value = Any
Seconds = Annotated[float, Meta(ge=-1e15, le=1e15)]
Print = str | int | float | bool | None
R = TypeVar("R", bound=Struct)


class Record(Struct, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    pass


class DefaultRecord(Record):
    print: Print
    recipe: str = ""
    by_chance: bool = False
    inner: dict[str, Any] = {}
    own: bool = True


class CodeRecord(Record):
    """What one version of a behavior declared."""

    mod: str
    cls: str
    fields: dict[str, DefaultRecord] = {}
    lines: list[str] = []
    starts: list[str] = []
    assigned: dict[str, str] = {}
    launches: list[str] = []
    shared: dict[str, Print] = {}
    # Its other classes, each with the fields that its constructor set.
    classes: dict[str, dict[str, str]] = {}


class LayerRecord(Record):
    code: str
    instance: Value
    marks: list[str] = []
    phase: Phase = "started"
    past: Value = None
    script: Value = None


class HandleRecord(Record):
    owner: Value
    serial: int
    # Its place among the behaviors of all owners.
    turn: int
    layers: list[LayerRecord] = []
    scripts: Value = None
    params: Value = None
    random: Value = None
    suspended: bool = False
    parked: bool = False
    frozen_at: Seconds | None = None
    lead: Seconds = 0.0


class VariableRecord(Record):
    default: DefaultRecord | None = None
    is_set: bool = False
    value: Value = None


class ClockRecord(Record):
    time: Seconds
    frame: Annotated[int, Meta(ge=0)]
    dt: Seconds
    unspent: Seconds
    rounding: Seconds


class Header(Struct):
    format: str
    version: int


class Save(Record):
    format: str
    version: int
    game: str
    seed: int | str
    clock: ClockRecord
    serials: dict[str, int]
    behaviors: dict[str, list[HandleRecord]]
    # By module, then by scope ("", a class, or one of its pockets), then by name.
    variables: dict[str, dict[str, dict[str, VariableRecord]]]
    events: Value
    parts: dict[str, Value]
    extra: Value
    code: dict[str, CodeRecord]
    shared: list[Value]


def converted(record: R, convert: Callable[[Any], Any], *names: str) -> R:
    return msgspec.structs.replace(record, **{name: convert(getattr(record, name)) for name in names})


def convert_layer(layer: LayerRecord, convert: Callable[[Any], Any]) -> LayerRecord:
    return converted(layer, convert, "instance", "past", "script")


def convert_handle(handle: HandleRecord, convert: Callable[[Any], Any]) -> HandleRecord:
    """The same record with each of its values but its owner encoded, or decoded."""
    handle = converted(handle, convert, "scripts", "params", "random")
    handle.layers = [convert_layer(layer, convert) for layer in handle.layers]
    return handle


def refuse_size(size: int, what: str = "save") -> None:
    if size > MOST_BYTES:
        raise HotcueError(
            f"a {what} may be {MOST_BYTES >> 20} MB at most, and this is too large: {size >> 20:,} MB."
        )


def parse(data: bytes | str, game: str) -> Save:
    refuse_size(len(data))
    try:
        if isinstance(data, bytes) and (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding)
        try:
            save = msgspec.json.decode(data, type=Save)
        except msgspec.ValidationError:
            check_header(data)
            raise
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise damaged(error, _line_of(data, str(error))) from None
    check_header(Header(save.format, save.version))
    if save.game != game:
        raise HotcueError(f"this is a save of the game {save.game!r}, not of {game!r}.")
    return save


def check_header(header: Header | bytes | str, what: str = "save", newest: int = VERSION) -> None:
    try:
        header = header if isinstance(header, Header) else msgspec.json.decode(header, type=Header)
    except msgspec.ValidationError:
        header = Header("", 0)
    if header.format != f"hotcue {what}" or header.version < 1:
        raise HotcueError(f"this is not a Hotcue {what}. Is it the right file?")
    if header.version > newest:
        cause = f"this {what} has format version {header.version}, newer than the {newest} that Hotcue reads."
        raise HotcueError(f"{cause} Update the game.")


def damaged(error: BaseException, line: int | None = None) -> HotcueError:
    return HotcueError(f"this save is damaged or cut off ({error}). Load an earlier one.", line=line)


def _line_of(data: bytes | str, message: str) -> int | None:
    _, found, rest = message.partition("(byte ")
    if not found and "truncated" not in message:
        return None
    before = (data if isinstance(data, bytes) else data.encode())[: int(rest[:-1]) if found else None]
    return before.count(b"\n") + 1
