"""Read, merge, check and cache a game's data files. Works with or without a `Host`."""

from .checks import Problem, check
from .database import Changes, Database
from .enums import EnumLink
from .files import Root
from .formats import Document, Format, Source
from .options import Option
from .resources import Resource, Resources
from .schema import Kind, Property
from .state import Entry, Key
from .tuning import Tuning
from .values import Frozen, freeze
from .why import Origin

__all__ = [
    "Changes",
    "Database",
    "Document",
    "Entry",
    "EnumLink",
    "Format",
    "Frozen",
    "Key",
    "Kind",
    "Option",
    "Origin",
    "Problem",
    "Property",
    "Resource",
    "Resources",
    "Root",
    "Source",
    "Tuning",
    "check",
    "freeze",
]
