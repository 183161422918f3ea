"""One value in the form that it has in a save, such as an input that a recording keeps."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec

from ..errors import HotcueError
from ..runtime.handle import GONE, Ref
from .decoding import Decoder
from .encoding import Node, Unsavable
from .store import Store
from .writing import Writing


def encode(
    store: Store, values: dict[str, Any], key: Callable[[Any], Any] | None, careful: bool = False
) -> bytes:
    encoder = Writing(store, key, careful).encoder
    try:
        return msgspec.json.encode([encoder.fields(values, "{}"), encoder.finish()])
    except Unsavable as error:
        raise HotcueError(f"{''.join(reversed(error.path))} is {error}.") from None
    except ValueError:
        if careful:
            raise
        return encode(store, values, key, careful=True)


def decode(store: Store, data: bytes, find_owner: Callable[[Any], Any]) -> dict[str, Any]:
    """Owners and handles are those that the host has now."""
    runtime, layouts = store.library.runtime, store.library.loader.layouts()

    def handle(node: Node, keep: object) -> Any:
        handles = (handle for behavior in runtime.ordered for handle in behavior.handles)
        return next((each for each in handles if [each.name, each.serial] == node["of"]), Ref(GONE, None))

    def ref(node: Node, keep: object) -> Ref:
        return runtime.owners.ref(decoder.settled(node["owner"])) if "owner" in node else Ref(GONE, None)

    try:
        nodes, shared = msgspec.json.decode(data)
        decoder = Decoder(store.names(layouts, {}), layouts, store.converters, shared, {})
        decoder.readers |= {
            "handle": handle,
            "owner": lambda node, keep: find_owner(decoder.settled(node["key"])),
            "ref": ref,
        }
        values = decoder.fields(nodes)
        decoder.finish()
        decoder.hash_keys()
    except HotcueError:
        raise
    except Exception as error:
        raise HotcueError(f"it is damaged ({error!r}).") from error
    for absent in decoder.absent:
        raise HotcueError(f"it holds {absent._reason} which is gone.")
    return values
