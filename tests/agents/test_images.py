"""A tool's images on their way to a model or an outside agent."""

import asyncio
import base64
import json
import threading
from pathlib import Path

import mcp
import pytest
from click.testing import CliRunner

from rra.agents.figure_tools import figure_tools
from rra.agents.mailbox import Mailbox
from rra.agents.models.transcript import CLEARED, LOST, UNSEEN
from rra.agents.tools import Toolbox
from rra.base.errors import RraError
from rra.base.layout import Layout
from rra.cli import agent_commands, mcp_server
from rra.paper.reader import read_paper
from tests.support.desk import KEY, PROTOCOLS, SUBMIT, Desk
from tests.support.model_server import call, say, status, think
from tests.support.papers import BLUE, RED, embedded, image, write

ONE, TWO = call("view_figure", figure="1"), call("view_figure", figure="2")
NO_PROJECTOR = "image input is not supported - hint: you may need to provide the mmproj"


def tools(root, folder):
    large = embedded(image(BLUE, size=(1200, 1000)))
    text = f"![]({embedded(image(RED))})\nFigure 1: Red.\n\n![]({large})\nFigure 2: Blue.\n"
    path = write(root, {"p.md": text})
    return figure_tools(str(path), read_paper(path), folder)


class Studio(Desk):
    def assignment(self, *arguments):
        made = super().assignment(*arguments)
        made.toolbox.tools |= Toolbox(tools(self.root, made.folder)).tools
        return made

    @property
    def colours(self):
        return [[each.getpixel((0, 0)) for each in request.images] for request in self.requests]


@pytest.fixture(params=PROTOCOLS)
def desk(request, tmp_path, monkeypatch):
    studio = Studio(tmp_path, request.param)
    monkeypatch.setenv(f"{studio.provider.upper()}_API_KEY", KEY)
    return studio


def test_images_reach_the_model_and_stay_out_of_the_transcript(desk):
    assert desk.play([ONE + call("read", path="a") + TWO, ONE, SUBMIT]) is None
    assert desk.colours == [[], [RED, BLUE], [RED, BLUE, RED]]
    assert "You have made this call before" in desk.requests[-1].said[-1]
    saved = (desk.root / "1-planner" / "transcript.jsonl").read_text()
    names = {each.name for each in (desk.root / "1-planner").glob("*.png")}
    assert len(names) == 2 and all(name in saved for name in names) and "iVBOR" not in saved


def test_a_resumed_turn_has_the_images_that_are_still_there(desk):
    desk.stop([ONE + TWO], max_steps=1)
    min((desk.root / "1-planner").glob("*.png"), key=lambda path: path.stat().st_size).unlink()
    assert desk.play([SUBMIT]) is None
    assert desk.colours == [[BLUE]] and desk.requests[0].replies[0].endswith(LOST)


@pytest.mark.parametrize("refusal", [status(400, "unknown variant"), status(500, NO_PROJECTOR)])
def test_after_a_refusal_the_turn_has_captions_only(desk, refusal):
    desk.stop([think("Look.") + ONE, refusal, TWO], max_steps=2)
    assert desk.colours == [[], [RED], []] and "refused images" in desk.screen.warnings[0]
    assert desk.play([SUBMIT]) is None and desk.colours == [[]]
    red, blue = desk.requests[0].replies
    assert "Red." in red and "Blue." in blue and red.endswith(UNSEEN) and blue.endswith(UNSEEN)


def test_other_faults_do_not_cost_the_images(desk):
    with pytest.raises(RraError, match="no credit"):
        desk.play([ONE, status(400, "no credit"), status(400, "no credit")])
    assert desk.play([status(500), SUBMIT]) is None and desk.colours == [[RED], [RED]]


def test_images_fill_the_window_and_are_cleared(desk):
    reads = [call("read", path=name) + TWO for name in "abc"]
    assert desk.play([*reads, SUBMIT], context=6_000, window=6_000) is None
    assert list(map(len, desk.colours)) == [0, 1, 2, 1]
    assert desk.requests[-1].replies.count(CLEARED) == 2


def test_small_images_are_cleared_by_their_number(desk):
    many = sum([ONE] * 15, say("Look."))
    assert desk.play([many + ONE, many, SUBMIT]) is None
    assert list(map(len, desk.colours)) == [0, 16, 15]


@pytest.fixture
def served(tmp_path):
    """A build's folder, in which a turn is open for an agent that rra has started."""
    mailbox, done = Mailbox(Layout(tmp_path).desk), threading.Event()
    toolbox = Toolbox(tools(tmp_path, tmp_path / "turn"))

    def serve():
        while not done.wait(0.01):
            mailbox.answer(toolbox.call)

    with mailbox.serving():
        (thread := threading.Thread(target=serve)).start()
        yield str(tmp_path)
        done.set()
        thread.join()


def test_an_outside_agent_gets_the_path(served):
    asked = [served, "view_figure", '{"figure": "1"}', "--json"]
    said = CliRunner().invoke(agent_commands.tool, asked)
    path = Path(json.loads(said.stdout)["text"].rpartition(" at ")[2])
    assert path.parent == Path(served, "turn") and path.read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
def test_over_mcp_it_gets_the_image_too(served):
    async def ask():
        async with mcp.Client(mcp_server.server()) as client:
            asked = {"directory": served, "name": "view_figure", "arguments": {"figure": 1}}
            return (await client.call_tool("tool", asked)).content

    text, picture = asyncio.run(ask())
    assert picture.mime_type == "image/png"
    assert base64.b64decode(picture.data) == Path(text.text.rpartition(" at ")[2]).read_bytes()
