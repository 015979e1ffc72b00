"""Why a Slurm job waits, as slurm.schedmd.com/job_reason_codes.html explains each reason."""

import re

_SIZE = "Change the plan's resources, or choose another --slurm partition or qos."
# No other job's end lifts these. Limits per user, per account and of a group are not among them.
_FINAL = {
    r"PartitionTimeLimit|(QOS|Assoc)Max(WallDuration|\w+Minutes)PerJob\w*": (
        "It asks for more time than one job may have. "
        "Lower --timeout or --slurm time, or choose another --slurm partition or qos."
    ),
    r"(QOS|Assoc)Max\w+Per(Job|Node)\w*|MaxMemPerLimit": (
        f"It asks for more than one job may have. {_SIZE}"
    ),
    r"QOSMin\w+": f"It asks for less than a job must, such as no GPU. {_SIZE}",
    r"PartitionConfig|PartitionNodeLimit|BadConstraints": (
        f"The partition cannot give what it asks for, in that time. {_SIZE}"
    ),
    r"(QOS|Assoc)Grp\w+(?<!Run)Minutes(Limit)?": (
        "Too little of the allocation is left. Lower --slurm time, or give another --slurm account."
    ),
    r"Invalid(Account|QOS)|(Account|QOS)NotAllowed|Job's.(account|QOS).not.permitted.*": (
        "Give a --slurm account, qos and partition that you may use together."
    ),
    r"DependencyNeverSatisfied|ReservationDeleted": "Change --slurm dependency or reservation.",
    r"JobHoldMaxRequeue|launch.failed.requeued.held": (
        "Slurm could not start it, and holds it. The same command submits it again."
    ),
}
# Slurm gives the same reason for a limit that is in use and for one that this job alone exceeds.
_SHARED = r"(QOSMax|Max|QOSGrp|AssocGrp)(?!Jobs|Submit)\w+"


def remedy(reason: str) -> str | None:
    """What to do about a reason that waiting does not cure. None for any other."""
    return next((hint for pattern, hint in _FINAL.items() if re.fullmatch(pattern, reason)), None)


def is_shared_limit(reason: str) -> bool:
    return bool(re.fullmatch(_SHARED, reason)) and not remedy(reason)
