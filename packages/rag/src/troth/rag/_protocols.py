"""Lets `isinstance` recognize a user's class by its methods."""

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from abc import ABCMeta as _ProtocolMeta
else:
    _ProtocolMeta = type(Protocol)


class ByPublicNames(_ProtocolMeta):
    """Python 3.11 takes the mark that `@beta` leaves for a member that every instance needs."""

    def __instancecheck__(cls, instance: object) -> bool:
        if Protocol not in cls.__bases__:
            return super().__instancecheck__(instance)
        return all(hasattr(instance, name) for name in vars(cls) if not name.startswith("_"))
