"""Doubts about a command: what it sets that the cell does not say, and the reverse."""

import re
from collections.abc import Iterator

from rra.base.words import COSTS, DATASETS, METRICS, SPLITS, Words, is_number, words
from rra.codebase.python.literals import typed
from rra.drafting.claim import Claim, Prose
from rra.drafting.protocol import OF_PROTOCOL, stated_runs, without_runs
from rra.drafting.routes import Route
from rra.drafting.settings import DATA, METHOD, SEED, Setting
from rra.drafting.trial import Trial
from rra.drafting.vocabulary import NARRATIVE, NEUTRAL, core, terms

DEMO = re.compile(
    r"(?i)synthetic|dummy|fake|\btoy|debug|quick|smoke|sanity|dry.?run|fast.?dev|\bdemo|subsample"
    r"|subset|fall\w* ?back|(?:max|limit)[\w ]*(?:sample|example|batch|image)|^limit"
)
_ONE_OF_MANY = re.compile(r"(?i)(?:cv_?|test_?)?(?:fold|split)(?:_?(?:idx|id|index|no))?")
# What a README says before any command.
_INSTRUCTS = frozenset(
    core("usage how quickstart getting started train test then just command you can")
)
_THE_REAL_ONE = re.compile(r"(?i)^full\b|paper|reproduc")
_MEASURED = METRICS | COSTS
_NEAR = 3  # words between a setting's name and its value


def demonstration(claim: Claim, route: Route) -> str | None:
    if not route.command.path or route.cites(claim.table):  # the user's, or the authors' word
        return None
    signs = [DEMO.search(text) for each in route.given for text in (each.text, each.name)]
    signs.append(route.called_short)
    return next((s[0] for s in signs if s and not claim.explains.issuperset(core(s[0]))), None)


def doubts_of_command(claim: Claim, trial: Trial, named: frozenset[str]) -> Iterator[str]:
    """`named` has the claim's words, also as the command and the output spell them."""
    route = trial.route
    if route.command.doubt:
        yield route.command.doubt
    if why := demonstration(claim, route):
        yield f"its command may be a demonstration ({why})"
    if route.command.path and route.is_for_another(claim.table):
        yield "its command is given for another table, a figure or an ablation"
    filled = (s for s in route.settings if core(s.text) and named.issuperset(core(s.text)))
    spelt = {flag for s in filled for flag in (s.name, *(s.parameter.flags if s.parameter else ()))}
    yield from (f"the authors leave {x} to the reader" for x in route.blanks if x not in spelt)
    yield from _unexplained(claim, route, named)
    yield from _other_protocol(claim, route, named)
    settled = {
        (each.finding.path, each.finding.line) for each in (*trial.followed, *trial.unfollowed)
    }
    echoed = (n for n in trial.numbers if n.is_final and _MEASURED.isdisjoint(words(n.label)))
    said = (Setting(n.label, typed(n.token), False) for n in echoed if not SEED.search(n.label))
    for setting in (*trial.runs_as.settings, *said):
        parameter = setting.parameter
        if not parameter or (parameter.path, parameter.line) not in settled:
            yield from _at_odds(claim, route, setting, named)


def _unexplained(claim: Claim, route: Route, named: frozenset[str]) -> Iterator[str]:
    """Each word of the command must be the paper's, unless it is given for the table."""
    command = route.command
    intro = set(core(f"{command.heading} {command.remark}")) - NARRATIVE
    selects = any(route.verdict(label) and label.rivals for label in claim.labels)
    follows_table = route.is_in_family and selects and command.origin == "readme"
    is_for_table = not command.path or route.cites(claim.table) or route.is_meant or follows_table
    if is_for_table and not route.is_derived:
        return
    cell = named | METRICS | {claim.split or "test"}
    known = cell | NARRATIVE | (claim.prose.words - intro - claim.beside - claim.elsewhere)
    is_plain = not route.is_derived and intro <= cell | _INSTRUCTS
    for each in route.given:
        is_default = each.parameter and each.value == each.parameter.default
        said = set(core(each.text) if each.is_number else core(f"{each.name} {each.text}"))
        said -= set(each.called) if isinstance(each.value, str) and is_plain else set()
        is_tuning = each.is_number and not (each.parameter and each.parameter.default == 0)
        said -= {word for word in said if is_number(word) and is_plain}
        if not (is_default or said <= cell or (is_plain if is_tuning else said <= known)):
            yield f"its command has {each.text!r}, and the table does not say so"
    if not route.is_sole and (strange := set(core(" ".join(route.names))) - cell):
        yield f"it is from {min(strange)!r}, one of several scripts, which the table does not name"


def _other_protocol(claim: Claim, route: Route, named: frozenset[str]) -> Iterator[str]:
    """The README speaks of runs or of a summary of values, and says more than the paper does."""
    known = named | claim.metric | claim.beside | NARRATIVE | _INSTRUCTS | {"reproduce"}
    known |= {claim.split or "test", claim.aggregate or claim.statistic}
    known |= {"std", "se"} if claim.has_spread else set()
    for sentence in filter(OF_PROTOCOL.search, route.readme.sentences):
        has_other_runs = stated_runs(sentence) - {claim.runs}
        if has_other_runs or not known.issuperset(core(without_runs(sentence))):
            yield f"the README also says {' '.join(sentence.split())[:60]!r}"
            return


def _at_odds(claim: Claim, route: Route, setting: Setting, named: frozenset[str]) -> Iterator[str]:
    """The paper or the README speaks of a setting, and the run may have it otherwise."""
    name, value = setting.name, setting.value
    called = tuple(word for word in setting.called if word != "without")
    is_text = isinstance(value, str)
    if is_text and (doubt := _other_choice(claim, setting, named)):
        yield doubt
    if setting.text and named.issuperset(core(setting.text)) and (setting.is_given or not is_text):
        return  # it is one of the cell's labels
    is_many = f"{name.lower().removesuffix('_id')}s" in claim.prose.spelt and value in (0, 1)
    if type(value) is int and (_ONE_OF_MANY.fullmatch(name) or is_many):
        yield f"it is of the one {name} that the command selects"
    hint = setting.parameter.help if setting.parameter and not setting.is_given else ""
    if _THE_REAL_ONE.search(f"{name} {hint}") and (
        not value or (re.search(r"\d", hint) and str(value) not in hint)
    ):
        yield f"its {name} is {value}, and the code hints that the paper's is not"
    if DEMO.search(name) and not is_text:
        if value and value != -1 and route.command.path:
            yield f"it may be a demonstration ({name})"
        return
    if not called or is_text:
        return
    is_on = bool(value) != ("without" in setting.called)
    for label in claim.labels:
        for rival in (r for r in label.rivals if set(called) <= r.words - label.name.words):
            is_variant = label.is_own or rival.words & {*label.name.words, "without"}
            if is_variant and is_on != ("without" in rival.words):
                yield f"its {name} is {value}, as for another row or column"
    if is_on and claim.elsewhere.issuperset(called):
        yield f"its {name} is {value}, and only another table speaks of that"
    for prose in (claim.prose, route.readme):
        is_off = not is_on and "without" not in setting.called
        stated = [numbers for numbers in _stated(prose, called) if numbers or is_off]
        if setting.is_number and isinstance(value, int | float):
            spelt = {f"{value:.10g}", f"{value * 100:.10g}"}
            stated = [numbers for numbers in stated if spelt.isdisjoint(numbers)]
        elif not is_off:
            continue
        if stated:
            yield f"the text speaks of {' '.join(called)}, and the run has {name} = {value}"
            return


def _stated(prose: Prose, called: Words) -> Iterator[set[str]]:
    """For each sentence that names a setting, the numbers that stand near the name."""
    for sentence in prose.said if prose.words.issuperset(called) else ():
        if set(called) <= set(sentence):
            near: list[str] = []
            for at in (at for at, word in enumerate(sentence) if word in called):
                near += sentence[max(0, at - _NEAR) : at + _NEAR + 1]
                near += [word for word in sentence[at + 1 :] if word not in NEUTRAL][:1]
            yield {word for word in near if is_number(word) and word not in called}


def _other_choice(claim: Claim, setting: Setting, named: frozenset[str]) -> str | None:
    said, text = set(core(setting.text)), f"{setting.name} is {setting.text!r}"
    if (
        said & SPLITS - named - {claim.split or "test"}
        and (said <= SPLITS)
        and "train" not in setting.name
    ):
        return f"its {text}"
    if said <= named | NARRATIVE | {claim.split or "test"}:
        return None
    is_data, is_method = DATA.fullmatch(setting.name), METHOD.fullmatch(setting.name)
    parameter = setting.parameter
    options = [str(each) for each in (*parameter.choices, parameter.default)] if parameter else []
    others = [terms(each) for each in options if each not in (setting.value, "None") and core(each)]
    others += [(name,) for name in DATASETS - said] if is_data else []
    if any(claim.prose.words.issuperset(other) for other in others):
        return f"its {text}, and the paper speaks of another"
    if (is_method and any(label.is_own for label in claim.labels)) or (
        is_method and setting.is_given
    ):
        return f"the table does not say that its {text}"
    if DEMO.search(setting.text) or (claim.elsewhere | claim.beside).issuperset(said):
        return f"its {text}, which is not this cell's"
    return None
