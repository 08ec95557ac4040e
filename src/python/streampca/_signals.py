"""Keeps Ctrl-C from raising in a method whose change has already taken effect."""

from collections.abc import Callable
from itertools import starmap
from typing import Any, TypeVar

_T = TypeVar("_T")


def last_step(change: Callable[..., _T], *arguments: Any) -> _T:
    """`change(*arguments)`, for a method that then returns without another call.

    Python runs signal handlers right after a call to compiled code, but not after unpacking, nor (from 3.11)
    on a return to Python code. So a signal that comes too late to cancel the change is handled in the caller.
    """
    [result] = starmap(change, [arguments])
    return result
