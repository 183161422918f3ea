"""Batch behaviors: one instance runs all its owners, on columns."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from numpy.typing import NDArray

    from ._contract import GameAPI

    Factory = TypeVar("Factory", bound=Callable[..., Any])


def batch(**columns: float) -> Callable[[Factory], Factory]:
    """Mark `CreateInstance` as a batch behavior, with the columns it needs and their defaults.

    A float gives a float32 column, an int gives int64 and a bool gives bool. A NumPy scalar, such as
    `numpy.float64(0)`, gives its own type.
    """
    for name, default in columns.items():
        dtype = getattr(default, "dtype", None)
        if not (isinstance(default, int | float) if dtype is None else dtype.char in "?bBhHiIlLqQfd"):
            raise TypeError(f"the column {name!r} needs a number or a bool as its default, not {default!r}")
        if name.startswith("_") or name in ("id", "prototype", "traits", "behaviors", *dir(Crowd)):
            raise TypeError(f"a column cannot be called {name!r}; choose another name")

    def mark(factory: Factory) -> Factory:
        factory.__hotcue_batch__ = columns  # type: ignore[attr-defined]
        return factory

    return mark


class Crowd:
    """The owners of a batch behavior. `crowd.x` is the column `x`, with one row for each member.

    Rows hold still while a method of the behavior runs, and may move between two calls: keep the crowd
    and its entities in fields, never a column or a row number.
    """

    __slots__ = ()

    @staticmethod
    def of(api: GameAPI) -> Crowd:
        """The crowd of the batch behavior that was handed `api`."""
        owner = api._hotcue.owner
        # An edit that turns a behavior into a batch runs its new lines while entities still own it.
        if world := getattr(type(owner), "__hotcue_world__", None):
            owner = world.crowd(api._hotcue.name)
        if not isinstance(owner, Crowd):
            raise TypeError(
                "a crowd needs @batch(...) above CreateInstance, and entities of host.world as owners"
            )
        return owner

    def __len__(self) -> int:
        raise NotImplementedError

    def members(self, rows: Any = ...) -> list[Any]:
        """The entities in `rows`, a mask or row numbers, less -1 and any that have left during this call."""
        raise NotImplementedError

    def __contains__(self, member: Any) -> bool:
        """Whether an entity has a row. One that joins during a call has none until that call is over."""
        raise NotImplementedError

    def row(self, member: Any) -> int:
        """The row of an entity, which must have one."""
        raise NotImplementedError

    def having(self, *names: str, **values: Any) -> NDArray[Any]:
        """A mask of the members that have these properties and values, dense or not."""
        raise NotImplementedError

    def near(self, x: float, y: float, radius: float) -> NDArray[Any]:
        """The rows within `radius` of a point."""
        raise NotImplementedError

    def pairs(self, radius: float, among: Any = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """Two arrays of rows that list each pair within `radius` once. `among` is a mask."""
        raise NotImplementedError

    def nearest(self, among: Any = None) -> tuple[NDArray[Any], NDArray[Any]]:
        """For each member, the row of the nearest other in the mask `among` and its distance; or -1, inf."""
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, column: str) -> NDArray[Any]: ...
        def __setattr__(self, column: str, values: Any) -> None: ...
