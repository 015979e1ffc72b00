"""An outside agent's own edits of src/. None passes without an entry in the change record."""

from collections.abc import Callable

from rra.agents.tamper_guard import TamperGuard
from rra.agents.tools import Reply, Toolbox
from rra.base.record import FORMAT
from rra.base.units import listed
from rra.pipeline.tools import Workbench
from rra.records.usage import append_line

_NEEDS_ENTRIES = ("edit", "write_file", "run", "submit")


class DirectEdits:
    def __init__(self, bench: Workbench, guard: TamperGuard, found: dict[str, str | None]) -> None:
        self._bench, self._guard, self._worktree = bench, guard, bench.ctx.worktree
        bench.direct = found

    def show(self, *, closes: bool = True) -> None:
        """The agent reads src/ for itself, and finds its own edits there."""
        self._worktree.show(self._bench.staged())
        self._worktree.lay_over(self._bench.direct or {})
        if closes:
            self._guard.close()

    def put_back(self, *, closes: bool) -> None:
        """What was never explained is put back, or a later build would call it the user's."""
        try:
            self._guard.check()
        finally:
            if left := self._worktree.set_aside():
                self._bench.ctx.progress.warn(self._worktree.put_back_note(left))
            self._bench.direct = {}
            self.show(closes=closes)

    def around(
        self, call: Callable[[], Reply], tools: Toolbox, name: str, arguments: object
    ) -> Reply:
        """Make one call of a tool, unless edits must be explained first."""
        self._guard.check()
        try:
            self._bench.direct = self._worktree.set_aside()
            reply = self._refusal(name, can_edit="record_edits" in tools.tools) or call()
            said = {"format": FORMAT, "tool": name, "arguments": arguments, "reply": reply.text}
            append_line(self._bench.folder / "calls.jsonl", said | {"failed": reply.failed})
            return reply
        finally:
            self.show()

    def _refusal(self, tool: str, *, can_edit: bool) -> Reply | None:
        if not (edits := self._bench.direct):
            return None
        if not can_edit:
            self._bench.direct, said = {}, self._worktree.put_back_note(edits)
            return Reply(f"This role edits nothing. {said} Call again.", failed=True)
        said = (
            f"You changed {listed([*edits])} directly, and no change passes without its entry. "
            "Call record_edits with the reason, or undo to put it back."
        )
        return Reply(said, failed=True) if tool in _NEEDS_ENTRIES else None
