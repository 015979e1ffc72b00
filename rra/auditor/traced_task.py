"""One task whose value has been traced: what every search for a suspicion starts from."""

import re
from dataclasses import dataclass
from functools import cached_property

from rra.auditor.search_limit import searching
from rra.auditor.stored_build import StoredBuild
from rra.auditor.suspicions import Place
from rra.base.files import digest
from rra.base.words import words
from rra.extract import with_seed
from rra.extract.many import COMPUTED
from rra.records.ledger import RunEntry
from rra.records.plan import Experiment, Task
from rra.records.results import Evidence, Printed, TaskResult
from rra.verdict.recount import printed_of


@dataclass(frozen=True)
class TracedTask:
    stored: StoredBuild
    task: Task
    result: TaskResult  # as its values are judged, before anything overrules that
    runs: tuple[RunEntry, ...]  # none without a record
    reads: tuple[str, ...]  # files of src/ that its runs read, and the runs that those need

    @cached_property
    def experiment(self) -> Experiment:
        return self.stored.plan.experiments[self.stored.plan.experiment_id(self.task)]

    @property
    def sha256(self) -> str:
        task = self.task.model_dump(mode="json", exclude_defaults=True)
        return digest([task, [run.hash for run in self.runs]])

    @cached_property
    def printed(self) -> Printed | None:
        return printed_of(self.task)

    @property
    def matches_paper(self) -> bool:
        result = self.result
        return (result.status if result.recorded is None else result.paper_status) == "reproduced"

    @cached_property
    def cited(self) -> Evidence:
        """A line that the code wrote. For a mean or the like, the last of its terms."""
        first, extract = self.result.evidence[0], self.task.extract
        if not (first.among and extract and extract.reduce in COMPUTED):
            return first
        last = first.among[-1]
        return first.model_copy(update={"token": last.last_token, "quote": last.last_quote})

    @cached_property
    def identity(self) -> str:
        """What the plan says that the number is."""
        return " ; ".join(filter(None, (self.task.metric, self.task.location, self.task.id)))

    @cached_property
    def before_number(self) -> str:
        """The cited line up to the number, which may stand in it more than once."""
        cited, extract = self.cited, self.task.extract
        pattern = with_seed(extract.pattern or "", cited.seed) if extract else ""
        with searching(self.task):
            matches = re.finditer(pattern, cited.quote) if pattern else ()
            starts = (each.start(1) for each in matches if (each[1] or "").strip() == cited.token)
            return cited.quote[: next(starts, max(0, cited.quote.find(cited.token)))]

    @cached_property
    def label(self) -> tuple[str, ...]:
        """What the output says that it is: its key, or the words since the number before it."""
        extract = self.task.extract
        if extract and not extract.pattern:
            return words(extract.key or extract.column or "")
        before = words(self.before_number)
        last = max((n for n, word in enumerate(before) if "." in word), default=-1)
        return before[last + 1 :]

    @property
    def in_output(self) -> Place:
        number = self.cited.locator.removeprefix("line ").partition(",")[0]
        if not self.runs:
            return self.in_plan
        return self.cited.path, int(number) if number.isdecimal() else None

    @cached_property
    def in_plan(self) -> Place:
        return self.stored.manifest_path, self.stored.line_in_manifest(self.task.id)
