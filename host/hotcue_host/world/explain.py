"""What tools ask of the world: where a value came from, and which entities match some words."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from msgspec import UNSET

from ..data import Origin
from ..data.values import dig, split
from ..errors import HotcueError, suggest
from .entity import MISSING, Entity, own_values
from .queries import Filter
from .recipes import Recipes
from .shapes import Shape


@dataclass(frozen=True)
class OwnOrigin(Origin):
    """A value that the entity holds itself. Its `kind` is "entity"."""

    def __str__(self) -> str:
        return f"{self.value!r}, set on entity {self.id}"


def explain(recipes: Recipes, entity: Entity, name: str) -> list[Origin]:
    recipe, own = entity._shape.recipe, own_values(entity)
    values = recipe.values | own | {"traits": recipe.traits, "behaviors": recipe.behaviors}
    keys = split(name, values)
    found = recipes.why(recipe, name)
    if dig(values, keys) is UNSET and not (keys[0] == "behaviors" and found):
        raise HotcueError(f"{entity} has no property {name!r}. {suggest(name, values)}")
    if keys[0] in own:
        found.insert(0, OwnOrigin("entity", str(entity._id), keys, dig(own, keys), "set"))
    return found


def search(shapes: Iterable[Shape], text: str) -> list[int]:
    """Sorted ids. A word is an id, `name=value`, or part of a prototype's, trait's or behavior's name."""
    ids: list[int] = []
    # Words that a shape answers for all its members go first.
    words = sorted(text.split(), key=lambda word: "=" in word)
    for shape in shapes:
        found: Mapping[int, Entity] = shape.members
        for word in words:
            found = found and _matching(shape, found, word)
        ids += found
    return sorted(ids)


def _matching(shape: Shape, entities: Mapping[int, Entity], word: str) -> Mapping[int, Entity]:
    name, equals, wanted = word.partition("=")
    if equals:
        pool = Filter([name], {}).among(shape).keys() & entities.keys()
        return {
            id: entities[id]
            for id in pool
            if not wanted or _shown(getattr(entities[id], name, MISSING)) == wanted.lower()
        }
    if word.isdecimal() and len(word) < 20:
        return {int(word): entities[int(word)]} if int(word) in entities else {}
    names = (*shape.recipe.lineage, *shape.recipe.traits, *shape.recipe.behaviors)
    return entities if any(word.lower() in name.lower() for name in names) else {}


def _shown(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value).lower()
