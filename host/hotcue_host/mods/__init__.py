"""Find mods, put them in order and notice when they change. No mod code is imported here."""

from .catalog import Catalog
from .extensions import Extensions
from .game import Game
from .model import Mod, Provider
from .watcher import Watcher

__all__ = ["Catalog", "Extensions", "Game", "Mod", "Provider", "Watcher"]
