"""How a peer enters the benchmark.

A peer is a function that takes a case's input, sets itself up, and returns the work to be timed:

    @peer("assign", "FAISS")
    def faiss_assign(given):
        index = ...
        return lambda: index.search(given.rows, 1)[1]

The input has the fields that the case's `prepare` returned, in snake_case; a Matrix is a
two-dimensional array, and a picture is an array of height x width (x channels). The work returns
an array, or a list of them, whose values are in the order of the case's `quality.flatten`.
A peer that does not apply to the input returns None.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Callable

PEERS = defaultdict(dict)


@dataclass
class Work:
    """What a peer returns when a plain function would charge it too much."""

    run: Callable
    #: Turns the result into our layout. It is not timed.
    convert: Callable = lambda result: result
    #: Repeats a part of `run` that the task does not ask for. Its time is subtracted.
    refund: Callable | None = None


def namespace(fields):
    """A JSON object's camelCase fields as snake_case attributes."""
    names = (re.sub("([A-Z])", r"_\1", name).lower() for name in fields)
    return SimpleNamespace(**dict(zip(names, fields.values())))


def peer(task, name, **variant):
    """Enters a function for a task. Stack it to enter variants: the fastest is the one reported."""

    def register(function):
        PEERS[f"{function.__module__}.{task}"][name] = partial(function, **variant)
        return function

    return register
