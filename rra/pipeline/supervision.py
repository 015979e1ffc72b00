"""The checks around each call of a tool, and an outside agent's own edits of src/."""

import json
from typing import Any

from rra.agents.tamper_guard import TamperGuard
from rra.agents.tools import Reply, Tool, Toolbox
from rra.base.record import FORMAT
from rra.base.secrets import secrets
from rra.base.units import listed
from rra.codebase.worktree import Worktree
from rra.pipeline.tools import Workbench
from rra.records.recorder import tell_usage
from rra.records.usage import append_line

_NEEDS_ENTRIES = ("edit", "write_file", "run", "submit")


def put_back(direct: dict[str, str | None], worktree: Worktree) -> str:
    kept = [
        f"{p} (kept as {worktree.kept_as(p, blob)})" if blob else p for p, blob in direct.items()
    ]
    return f"These edits in src/ have no change entry, and are put back: {listed(kept, 5)}."


def lay_out(bench: Workbench, seal: TamperGuard | None) -> None:
    """An outside agent reads src/ for itself, and finds its own edits there."""
    if bench.direct is None:
        return
    bench.study.worktree.show(bench.staged())
    bench.study.worktree.lay_over(bench.direct)
    if seal:
        seal.close()


class Supervised(Toolbox):
    """Whoever calls, the same checks come first."""

    def __init__(self, tools: list[Tool[Any]], bench: Workbench, seal: TamperGuard | None) -> None:
        super().__init__(tools)
        self._bench, self._seal = bench, seal

    def call(self, name: str, arguments: object) -> Reply:
        bench = self._bench
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        tell_usage(bench.study.engine.progress, bench.folder)
        if bench.is_over():
            return Reply("Your turn is over. Do nothing more.", failed=True)
        if any(secret in text for secret in secrets()):
            return Reply("That holds a key from the environment, and is refused.", failed=True)
        if not self._seal:
            return self._noted(name, super().call(name, arguments))
        self._seal.check()
        try:
            bench.direct = bench.study.worktree.set_aside()
            reply = self._about_direct(name) or self._noted(name, super().call(name, arguments))
            said = {"format": FORMAT, "tool": name, "arguments": arguments, "reply": reply.text}
            append_line(bench.folder / "calls.jsonl", said | {"failed": reply.failed})
            return reply
        finally:
            lay_out(bench, self._seal)

    def _noted(self, name: str, reply: Reply) -> Reply:
        if reply.failed and name != "submit":
            said = self._bench.study.engine.scrub(" ".join(f"{name}: {reply.text}".split()))
            self._bench.save(errors=(*self._bench.state.errors, said[:300])[-5:])
        return reply

    def _about_direct(self, name: str) -> Reply | None:
        names = listed([*(self._bench.direct or ())])
        if names and "record_edits" not in self.tools:
            said = put_back(self._bench.direct or {}, self._bench.study.worktree)
            self._bench.direct = {}
            return Reply(f"This role edits nothing. {said} Call again.", failed=True)
        if names and name in _NEEDS_ENTRIES:
            said = (
                f"You changed {names} directly, and no change passes without its entry. Call "
                "record_edits with the reason, or undo to put it back."
            )
            return Reply(said, failed=True)
        return None
