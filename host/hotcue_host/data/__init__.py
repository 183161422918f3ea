"""Read, merge, check and cache a game's data files. Works with or without a `Host`."""

from .database import Changes, Database
from .files import Root
from .formats import Document, Format, Source
from .schema import Kind, Property
from .state import Entry, Key
from .values import Frozen, freeze
from .why import Origin

__all__ = [
    "Changes",
    "Database",
    "Document",
    "Entry",
    "Format",
    "Frozen",
    "Key",
    "Kind",
    "Origin",
    "Property",
    "Root",
    "Source",
    "freeze",
]
