"""Connects a rule to the `admission` world: JSON in and out, facts, and exceptions."""

import json
import traceback
from abc import abstractmethod
from typing import Any

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.admitter import Outcome, Outcome_Answer, Outcome_Error, Outcome_Need, Phase
from wit_world.imports.types import Diagnostic, Fact, File, Position

import sandbox

Json = dict[str, Any]


class Facts:
    """The replies to the queries of earlier rounds."""

    def __init__(self, known: list[Fact]) -> None:
        self._known = {fact.query: fact.value for fact in known}
        self.missing: list[str] = []

    def get(self, query: Json) -> Any:
        """The reply to `query`, or `None` if the thing is absent."""
        return self.get_all([query])[0]

    def get_all(self, queries: list[Json]) -> list[Any]:
        """The replies to `queries`, which take one round together."""
        texts = [json.dumps(query) for query in queries]
        self.missing += [text for text in texts if text not in self._known]
        if self.missing:
            raise LookupError("the call needs facts")
        return [json.loads(self._known[text] or "null") for text in texts]


class Guest(exports.Admitter):
    """An exception that left an export would be a trap with no message, so none does."""

    @abstractmethod
    def describe(self, files: list[File], settings: Json) -> Json:
        """Reads the source and its settings, and returns the module's description."""

    @abstractmethod
    def review(self, request: Json, phase: Phase, options: Json, facts: Facts) -> Json:
        """Returns the answer to an AdmissionRequest."""

    def load(self, files: list[File], settings: str) -> str:
        sandbox.explain_refusals()
        try:
            return json.dumps(self.describe(files, json.loads(settings)))
        except BaseException as error:
            raise Err([diagnose(error)]) from None

    def admit(self, request: str, phase: Phase, options: str, facts: list[Fact]) -> Outcome:
        known = Facts(facts)
        outcome: Outcome
        try:
            answer = self.review(json.loads(request), phase, json.loads(options), known)
            outcome = Outcome_Answer(json.dumps(answer))
        except BaseException as error:
            outcome = Outcome_Error([diagnose(error)])
        # A rule that caught the exception of a missing fact must not get to answer without it.
        return Outcome_Need(known.missing) if known.missing else outcome


def diagnose(error: BaseException) -> Diagnostic:
    """The exception, at the innermost line of the rule's own files."""
    folder = __file__.removesuffix("guest.py")
    position = None
    for frame, line in traceback.walk_tb(error.__traceback__):
        path = frame.f_code.co_filename
        if path.startswith(folder) and path not in (__file__, sandbox.__file__):
            position = Position(path.removeprefix(folder), line, 0)
    message = f"{type(error).__name__}: {error}".removesuffix(": ")
    # A lone surrogate cannot cross to the host.
    return Diagnostic(message.encode(errors="replace").decode(), position, None)
