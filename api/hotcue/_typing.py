"""Run-time stand-ins for `typing`, which takes longer to import than all of this package."""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Generic, Protocol, TypeVar, dataclass_transform
else:

    class Protocol:
        __slots__ = ()

    class Generic:
        __slots__ = ()

        def __class_getitem__(cls, item):
            return cls

    def TypeVar(name):
        return name

    def dataclass_transform(**options):
        return lambda cls: cls


__all__ = ["Generic", "Protocol", "TypeVar", "dataclass_transform"]
