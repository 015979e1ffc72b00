"""Slurm's reasons for a wait, as squeue prints them."""

import pytest

from rra.execution.executors.reasons import is_shared_limit, remedy


@pytest.mark.parametrize(
    ("reasons", "advice"),
    [
        ("QOSMaxWallDurationPerJobLimit, AssocMaxCpuMinutesPerJobLimit", "--timeout"),
        ("QOSMaxCpuPerJobLimit, QOSMaxMemoryPerNode, AssocMaxGRESPerJob", "more than one job"),
        ("QOSMinGRES, QOSMinCpuNotSatisfied", "less than"),
        ("AssocGrpCPUMinutesLimit, QOSGrpBillingMinutes", "allocation"),
        ("InvalidAccount, InvalidQOS, QOSNotAllowed", "--slurm account"),
        ("Job's QOS not permitted to use this partition (gpu allows a,b not c)", "--slurm account"),
        ("launch failed requeued held", "submits it again"),
    ],
)
def test_what_waiting_does_not_cure_has_a_remedy(reasons, advice):
    for reason in reasons.split(", "):
        assert advice in remedy(reason) and not is_shared_limit(reason)


@pytest.mark.parametrize(
    ("reasons", "is_shared"),
    [
        ("QOSMaxCpuPerUserLimit QOSMaxNodePerUserLimit MaxGRESPerAccount AssocGrpGRES", True),
        ("AssocGrpCPURunMinutesLimit QOSGrpBillingRunMinutes", True),
        ("QOSMaxJobsPerUserLimit AssocMaxJobsLimit MaxJobsPerAccount QOSGrpJobsLimit", False),
        ("None Priority Resources JobArrayTaskLimit JobHeldUser PartitionDown", False),
    ],
)
def test_what_passes_with_time_is_waited_for(reasons, is_shared):
    for reason in reasons.split():
        assert (remedy(reason), is_shared_limit(reason)) == (None, is_shared)
