"""One difference between a paper and the code that a command runs."""

from dataclasses import dataclass, field

from rra.checks.alignment.names import category
from rra.checks.alignment.settings import Stated
from rra.codebase.parameters import Parameter
from rra.records.results import Finding, Severity


@dataclass(frozen=True)
class Alignment:
    finding: Finding
    setting: str
    paper_value: str | None = None
    code_value: str | None = None
    command: str | None = None  # follows the paper, where one flag surely settles it
    change: tuple[str, Parameter, str] | None = field(
        default=None, repr=False
    )  # script, flag, text


def finding(
    code: str,
    severity: Severity,
    setting: str,
    message: str,
    *,
    fix: str,
    path: str,
    line: int | None,
    stated: Stated | None = None,
) -> Finding:
    return Finding(
        code=code,
        severity=severity,
        message=message,
        path=path,
        line=line,
        mend=fix,
        quote=stated.quote if stated else None,
        paper_place=str(stated.place) if stated else None,
        category=category(setting),
    )


def shown(value: object) -> str:
    """As a flag takes it: 200 and not 200.0, 0.0001 and not 1e-04."""
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value)
