"""Where a job is isolated: one module for each sandbox, and the table of them."""

# `--sandbox auto` takes the first that works. Classes are named, so that `rra --help` loads none.
SANDBOXES = {
    "bwrap": "rra.execution.sandboxes.bubblewrap:Bubblewrap",
    "docker": "rra.execution.sandboxes.docker:Docker",
    "landlock": "rra.execution.sandboxes.landlock:Landlock",
    "apptainer": "rra.execution.sandboxes.apptainer:Apptainer",
    "seatbelt": "rra.execution.sandboxes.seatbelt:Seatbelt",
    "none": "rra.execution.sandboxes.plain:Plain",
}
