"""Turns the usual ways to reach outside the sandbox into exceptions that say what happened.

This is not what seals a guest. Without it, each is a trap with no message.
"""

import builtins
import io
import logging
import os
import random
import sys
import time
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import PathFinder
from typing import NoReturn

# The standard library imports these on first use, as `Counter.most_common` does `heapq`.
for module_name in ["_strptime", "hashlib", "heapq"]:
    import_module(module_name)
for codec in ["idna", "punycode", "unicode_escape", "utf_8_sig"]:
    import_module(f"encodings.{codec}")


def refusal(error: type[Exception], message: str) -> Callable[..., NoReturn]:
    def refuse(*_arguments: object, **_keywords: object) -> NoReturn:
        raise error(message)

    return refuse


NO_CLOCK = refusal(RuntimeError, "a guest has no clock; ask for the time as a fact")
NO_RANDOMNESS = refusal(NotImplementedError, "a guest has no randomness")
NO_FILES = refusal(FileNotFoundError, "a guest has no files; `describe` gets the source's")
REPLACEMENTS: list[tuple[object, str, Callable[..., NoReturn]]] = [
    (time, "time time_ns monotonic monotonic_ns perf_counter perf_counter_ns sleep", NO_CLOCK),
    (os, "urandom", NO_RANDOMNESS),
    (random, "_urandom", NO_RANDOMNESS),
    (os, "open stat lstat listdir scandir", NO_FILES),
    (io, "open", NO_FILES),
    (builtins, "open", NO_FILES),
]


class NoModules:
    @staticmethod
    def find_spec(name: str, *_arguments: object) -> NoReturn:
        message = f"`{name}` is not in the guest; import it at the top of a file"
        raise ModuleNotFoundError(message, name=name)


def explain_refusals() -> None:
    """Call this in `load`. The top level of a file runs during the build, which needs files."""
    for module, names, replacement in REPLACEMENTS:
        for name in names.split():
            setattr(module, name, replacement)
    sys.meta_path[:] = [NoModules() if it is PathFinder else it for it in sys.meta_path]
    sys.stdout = sys.stderr = io.StringIO()
    logging.disable()
