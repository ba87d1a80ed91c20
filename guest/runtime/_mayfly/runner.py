"""The steps that only some runs need. guest/runtime/python/runs.c calls them."""

import asyncio
import builtins
import os
import sys
import time
from inspect import CO_COROUTINE
from types import CodeType, ModuleType

from . import calls, conventions, entropy, figures, pending, policy, report, source, tools, values
from .ending import TELLTALE_WORDS, Ending


class Runner:
    """Holds what lasts from one run of a session to the next."""

    telltale_words = TELLTALE_WORDS

    def __init__(self, ending: Ending) -> None:
        self.reseed_numpy = entropy.numpy_reseeder()
        self._ending = ending
        self._in_session = self._failed = False
        self._replaced_env: dict[str, str | None] = {}
        self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop.get_loop()
        main = sys.modules["__main__"] = ModuleType("__main__")
        self.namespace = vars(main)
        self.namespace.update(__builtins__=builtins, __file__="<code>")
        # A run that had no need to be prepared is finished only if one of these reads differently after it.
        self.probes = (
            *ending.probes(),
            figures.probe(),
            calls.unanswered.__len__,
            pending.unobserved.__len__,
        )
        self.first_readings = tuple(probe() for probe in self.probes)

    def close(self) -> None:
        self._loop.close()

    def prepare(
        self, text: str, filename: str, encoded_settings: bytes, parts: tuple[CodeType, ...]
    ) -> tuple[CodeType, ...] | bytes:
        """Returns the parts to evaluate, or else the payload of ABI_RESULT."""
        settings = values.decode(encoded_settings) if encoded_settings else {}
        self._in_session, self._failed = "session" in settings, False
        if settings.get("forked"):
            entropy.reseed_fork()

        try:
            parts = parts or source.compile_parts(text, filename)
            if policies := settings.get("policies"):
                found = policy.violations(source.parse(text, filename), policies, self.namespace)
                if found:
                    return report.denial(found)
        except Exception as error:
            return report.compile_failure(error, filename)
        if settings.get("check_only"):
            return b""

        if "env" in settings or self._replaced_env:
            self._set_env(settings.get("env") or {})
        if "tools" in settings or tools.declared:
            tools.declare(settings.get("tools") or {}, self.namespace)
        return parts

    def _set_env(self, env: dict[str, str]) -> None:
        """The last run's `env` goes first."""
        zone = os.environ.get("TZ")
        for name, value in self._replaced_env.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        self._replaced_env = {name: os.environ.get(name) for name in env}
        os.environ.update(env)
        if os.environ.get("TZ") != zone:
            time.tzset()

    def evaluate_in_loop(self, parts: tuple[CodeType, ...]) -> object:
        async def evaluate() -> object:
            for part in parts:
                value = eval(part, self.namespace)
                if part.co_flags & CO_COROUTINE:
                    value = await value
            return await value if isinstance(value, pending.PendingCall) else value

        if self._loop.get_loop().is_closed():
            self._loop = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        loop = self._loop.get_loop()
        try:
            return loop.run_until_complete(conventions.as_main(evaluate()))
        finally:
            if not self._in_session and asyncio.all_tasks(loop):
                self._loop.close()

    def describe(self, value: object, raised: BaseException | None, filename: str) -> bytes:
        """The payload of ABI_RESULT, for what the code gave or raised."""
        try:
            if raised is None:
                return report.result(value)
            raise raised
        except SystemExit as request:
            outcome = report.exit_request(request, filename)
        except BaseException as error:
            outcome = report.failure(error, filename)
        finally:
            del raised  # Its traceback now holds this frame, and the user's objects are to go with it.
        self._failed = bool(outcome)
        return outcome

    def finish(self, outcome: bytes, text: str, filename: str) -> bytes:
        try:
            self._finish(text)
        except BaseException as error:
            return outcome if self._failed else report.failure(error, filename)
        return outcome

    def _finish(self, text: str) -> None:
        try:
            figures.deliver_unsaved()
        finally:
            if not self._in_session:
                self._ending.run_exit_functions()
            if calls.unanswered:
                calls.wait_for_all()
            failure = pending.unobserved_failure() if pending.unobserved else None
            if self._in_session:
                self._ending.flush_session(text)
            else:
                self._ending.release(self.namespace, text)
        if failure:
            raise failure
