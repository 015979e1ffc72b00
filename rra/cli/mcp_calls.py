"""MCP calls that may outlast a client's time limit: they report progress, and can be joined."""

import functools
import inspect
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import anyio
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError

from rra.base.progress import Progress
from rra.base.units import show_duration

# All in seconds.
POLL = 0.02
BEAT = 2  # between reports of progress
QUEUE = 10  # that a call waits for a different one, since clients send short calls in parallel


class _Call(Progress):
    """Works in a thread that no cancellation ends. Of its progress, it keeps no run's output."""

    def __init__(self, function: Callable[..., Any], arguments: dict[str, Any]) -> None:
        self.function, self.arguments = function, arguments
        self.name = tool_name(function)
        self.outcome: Future[Any] = Future()
        self._began, self._latest = time.monotonic(), ""
        # A daemon, so that the server and its runs end when the client leaves.
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        try:
            self.outcome.set_result(self.function(**self.arguments, progress=self))
        except BaseException as error:
            self.outcome.set_exception(error)

    def event(self, text: str) -> None:
        self._latest = text

    @property
    def state(self) -> str:
        age = show_duration(time.monotonic() - self._began)
        return f"{self.name} has run for {age}. {self._latest}".strip()


def tool_name(function: Callable[..., Any]) -> str:
    return function.__name__.rstrip("_")


class LongCalls:
    """One call at a time in each folder. It is kept until someone has had its answer."""

    def __init__(self) -> None:
        self._calls: dict[Path, _Call] = {}

    def tool(self, function: Callable[..., Any], *, follows: bool = False) -> Callable[..., Any]:
        """`function` takes `directory`, and `progress` by keyword, which the client does not see.

        One that `follows` waits for a different call to end, where others are refused.
        """

        @functools.wraps(function)
        async def served(context: Context, **arguments: Any) -> Any:
            return await self._answer(function, arguments, context, follows=follows)

        own = inspect.signature(function)
        shown = [each for each in own.parameters.values() if each.name != "progress"]
        context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)
        served.__dict__["__signature__"] = own.replace(parameters=[*shown, context])
        served.__annotations__ = {each.name: each.annotation for each in (*shown, context)}
        return served

    async def _answer(
        self,
        function: Callable[..., Any],
        arguments: dict[str, Any],
        context: Context,
        *,
        follows: bool,
    ) -> Any:
        folder = Path(arguments["directory"]).expanduser().resolve()
        arguments = arguments | {"directory": str(folder)}
        began, beats = time.monotonic(), 0

        async def wait(call: _Call) -> None:
            nonlocal beats
            if time.monotonic() - began > (beats + 1) * BEAT:
                beats += 1
                await context.report_progress(beats, message=call.state)
            await anyio.sleep(POLL)

        while call := self._calls.get(folder):
            if (call.function, call.arguments) == (function, arguments):
                break
            if call.outcome.done():
                del self._calls[folder]
                if follows and (error := call.outcome.exception()):
                    said = f": {error}" if isinstance(error, ToolError) else "."
                    raise ToolError(f"The earlier call of {call.name} failed{said}") from error
            elif follows or time.monotonic() - began < QUEUE:
                await wait(call)
            else:
                raise ToolError(
                    f"Nothing was done, since another call is at work in {folder}. {call.state}\n"
                    "To wait for it, repeat it with the same arguments, or call next."
                )
        else:
            call = self._calls[folder] = _Call(function, arguments)
        while not call.outcome.done():
            await wait(call)
        if self._calls.get(folder) is call:
            del self._calls[folder]
        return call.outcome.result()
