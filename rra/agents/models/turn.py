"""The loop: ask the model, run its calls, and go on until the turn is over or leads nowhere."""

import json
from dataclasses import replace
from pathlib import Path

from rra.agents.backend import Assignment
from rra.agents.models.caller import Caller, NoImages, StaleThinking, TooLong
from rra.agents.models.images import image_at
from rra.agents.models.transcript import (
    Call,
    Clearing,
    Note,
    Opening,
    Result,
    Said,
    TextOnly,
    Transcript,
    text_only,
)
from rra.agents.models.window import Window
from rra.agents.models.wire import Request, arguments_of
from rra.agents.tools import Reply

PATIENCE = 4  # useless replies in a row

REMINDER = "Nobody reads your words: act through the tools. Only `submit` or `give_up` ends this."
TOO_LONG = "Your reply reached its limit of length and was cut. Go on, in smaller steps."
CUT_CALL = "Your reply reached its limit of length, so this call did not run. Send a shorter one."
INVALID = "Your last reply did not fit the tools' schemas and was dropped. No call of it ran."
REPEATED = "You have made this call before. Do something else, or call `submit` or `give_up`."
INTERRUPTED = "rra was interrupted. This call may have run in full, in part or not at all."
OVER = "Not run: the turn was over."


class Turn:
    def __init__(
        self, assignment: Assignment, model: str, caller: Caller, context: int | None
    ) -> None:
        self._assignment, self._model, self._caller = assignment, model, caller
        opening = Opening(
            role=assignment.role, charter=assignment.system_prompt, brief=assignment.brief
        )
        self._transcript = Transcript(assignment.folder, opening, caller.endpoint.scrubbed)
        tools = [
            {"name": tool.name, "description": tool.description, "parameters": tool.schema}
            for tool in assignment.toolbox.tools.values()
        ]
        saved = self._transcript.opening
        base = Request(model, saved.charter, saved.brief, tools=tools, folder=assignment.folder)
        self._window = Window(base, self._transcript, caller, context)
        self._seen: set[tuple[str, str]] = set()  # calls with their results
        self._last: list[str] = []  # the calls of the last reply that had any
        self._cramped = 0  # summaries in a row that made room for only one reply

    def play(self) -> str | None:
        self._resume()
        useless = 0
        while not self._assignment.is_over():
            reply = self._next_reply()
            if reply is None:
                return (
                    f"The brief and tools (about {self._window.brief_tokens:,} tokens) leave no "
                    f"room to work in the context window of {self._model}."
                )
            if reply.stop == "refused":
                return self._refusal(reply)
            fault = self._act(reply)
            useless = useless + 1 if fault else 0
            if useless >= PATIENCE and not self._assignment.is_over():
                return f"{self._model} gave {useless} useless replies in a row; the last {fault}."
        return None

    def _refusal(self, reply: Said) -> str:
        grounds, words = map(self._caller.endpoint.quoted, (reply.grounds, reply.text))
        why = f" ({grounds})" if grounds else ""
        return f"{self._model} refused to go on{why}" + (f": {words}" if words else ".")

    def _resume(self) -> None:
        transcript = self._transcript
        for call in transcript.unanswered():
            transcript.add(Result(call=call.id, text=INTERRUPTED, failed=True))
        if transcript.messages and isinstance(transcript.messages[-1], Said):
            transcript.add(Note(text=REMINDER))
        if any(said.native and said.model != self._model for said in transcript.replies):
            transcript.add(Clearing())

    def _next_reply(self) -> Said | None:
        """None if no room can be made for one."""
        window, transcript = self._window, self._transcript
        if not window.brief_fits or (window.is_full and transcript.replies and not self._shrink()):
            return None
        while True:
            try:
                reply = transcript.add_reply(self._ask())
                if reply.stop != "full":
                    return reply
            except TooLong:
                pass
            except StaleThinking:
                if any(said.native for said in transcript.replies):
                    transcript.add(Clearing())
                # Some servers want thinking with each call, and then no call can stay.
                elif not (transcript.replies and self._summarise()):
                    raise
                continue
            window.overflowed()
            if not (transcript.messages and self._shrink()):
                return None

    def _ask(self) -> Said:
        request, longest = self._window.request, self._window.longest_reply
        try:
            return self._caller.ask(request, longest)
        except NoImages:
            plain = replace(request, messages=text_only(self._transcript.messages))
        reply = self._caller.ask(plain, longest, is_retry=True)
        self._transcript.add(TextOnly())  # only now is it known that the images were the cause
        self._caller.warn(f"{self._model} refused images, so it has only captions in this turn.")
        return reply

    def _shrink(self) -> bool:
        self._seen.clear()  # what is no longer shown may be asked for again
        if self._window.clear():
            self._cramped = 0
            return True
        return self._summarise()

    def _summarise(self) -> bool:
        self._cramped = self._cramped + 1 if len(self._transcript.replies) <= 1 else 0
        if self._cramped >= PATIENCE:
            return False
        self._seen.clear()
        self._window.summarise()
        return True

    def _act(self, reply: Said) -> str | None:
        """Answer the reply. Returns what made it useless, if it was."""
        if reply.stop == "invalid":
            self._transcript.add(Note(text=INVALID))
            return "did not fit the tools' schemas"
        if not reply.calls:
            if not (reply.stop == "paused" and reply.is_kept):  # that goes back as it is
                self._transcript.add(Note(text=TOO_LONG if reply.stop == "cut" else REMINDER))
            return "called no tool"
        asked = [f"{c.name} {json.dumps(arguments_of(c), sort_keys=True)}" for c in reply.calls]
        answers = [self._answer(call, reply) for call in reply.calls]
        pairs = {(call, answer.text) for call, answer in zip(asked, answers, strict=True)}
        is_repeat = asked == self._last or pairs <= self._seen
        self._last, self._seen = asked, self._seen | pairs
        if all(answer.malformed for answer in answers):
            return "was cut off in a call" if reply.stop == "cut" else "had only malformed calls"
        if is_repeat:
            self._transcript.add(Note(text=REPEATED))
            return "repeated an earlier call"
        return None

    def _answer(self, call: Call, reply: Said) -> Reply:
        if self._assignment.is_over():
            answer = Reply(OVER, failed=True)
        elif reply.stop == "cut" and call is reply.calls[-1]:
            answer = Reply(CUT_CALL, failed=True, malformed=True)
        else:
            self._caller.show(self._caller.endpoint.quoted(f"{call.name} {call.arguments}", 80))
            answer = self._assignment.toolbox.call(call.name, call.arguments)
        text = answer.text if answer.text.strip() else "(no output)"
        images = tuple(image_at(Path(each)) for each in answer.images)
        self._transcript.add(Result(call=call.id, text=text, failed=answer.failed, images=images))
        return answer
