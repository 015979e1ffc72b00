"""Calls over MCP that last longer than the client waits."""

import asyncio
import threading

import mcp
import pytest
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

from rra.cli import mcp_calls, mcp_server
from tests.support.studies import plan_for


class Slow:
    """A server whose `work` lasts until it is let go."""

    def __init__(self, folder):
        self.folder, self.begun, self.may_end = str(folder), [], threading.Event()

        def work(directory: str, what: str = "a", *, progress) -> str:
            self.begun.append(what)
            progress.event("Environment built")
            progress.activity("score: 0.9")
            self.may_end.wait(20)
            if what == "bad":
                raise ToolError("It is refused.")
            return f"did {what}"

        def after(directory: str, *, progress) -> str:
            return "went on"

        self.server, long = MCPServer("slow"), mcp_calls.LongCalls().tool
        self.server.tool()(long(work))
        self.server.tool()(long(after, follows=True))

    async def ask(self, tool, told=None, **arguments):
        arguments = {"directory": self.folder} | arguments
        result = await self.client.call_tool(tool, arguments, progress_callback=told)
        return result.content[0].text

    def play(self, then, **arguments):
        """After a call of `work` that the client has given up."""

        async def main():
            async with mcp.Client(self.server) as self.client:
                first = asyncio.create_task(self.ask("work", **arguments))
                while not self.begun:
                    await asyncio.sleep(0.01)
                first.cancel()
                await asyncio.wait([first])
                return await then()

        try:
            return asyncio.run(main())
        finally:
            self.may_end.set()


@pytest.fixture
def slow(tmp_path, monkeypatch):
    monkeypatch.setattr(mcp_calls, "BEAT", 0.02)
    monkeypatch.setattr(mcp_calls, "QUEUE", 0.05)
    return Slow(tmp_path)


def test_the_same_call_joins_and_hears_of_progress(slow):
    heard = []

    async def told(progress, total, message):
        heard.append((progress, message))
        if len(heard) == 2:
            slow.may_end.set()

    assert slow.play(lambda: slow.ask("work", told, directory=f"{slow.folder}/.")) == "did a"
    assert slow.begun == ["a"]
    assert heard[0][0] < heard[1][0] and heard[1][1].endswith("Environment built")


def test_an_answer_waits_for_the_client_and_is_given_once(slow):
    async def then():
        slow.may_end.set()
        await asyncio.sleep(0.05)
        assert (await slow.ask("work"), slow.begun) == ("did a", ["a"])
        assert (await slow.ask("work"), slow.begun) == ("did a", ["a", "a"])

    slow.play(then)


def test_a_different_call_is_refused_only_in_that_folder(slow):
    async def then():
        assert "another call is at work" in await slow.ask("work", what="b")
        assert await slow.ask("after", directory=f"{slow.folder}/other") == "went on"

    slow.play(then)
    assert slow.begun == ["a"]


@pytest.mark.parametrize(("what", "said"), [("a", "went on"), ("bad", "failed: It is refused.")])
def test_a_call_that_follows_waits_and_hides_no_failure(slow, what, said):
    threading.Timer(0.2, slow.may_end.set).start()
    assert slow.play(lambda: slow.ask("after"), what=what).endswith(said)


@pytest.mark.slow
def test_next_again_after_a_time_limit(project):
    script = "import time\ntime.sleep(1)\nprint('value:', 1 / 4)\n"
    project.write({"run.py": script, "rra.toml": plan_for("python run.py")})
    here = {"directory": str(project.out)}

    async def play():
        async with mcp.Client(mcp_server.server()) as client:
            await client.call_tool("start", here | {"code": str(project.code)})
            ending = here | {"name": "give_up", "arguments": {"reason": "No."}}
            with pytest.raises(TimeoutError):  # the end of a turn starts the runs
                await asyncio.wait_for(client.call_tool("tool", ending), 0.5)
            return await client.call_tool("next", here)

    assert not asyncio.run(play()).is_error
    assert len(project.ledger("scored")) == 1
