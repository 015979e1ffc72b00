# Reads the files that jobs.json names, and leaves N.text or N.fault for each.
# The study's Python runs this folder, Python 2 too, so it has no annotations and no f-strings.
import json
import os
import re

import saved_data
import tracker_runs
from json_text import Unreadable, lines_of

# By the end of the path. What none of them takes is known by its first bytes.
READERS = (
    (r"tfevents[^/]*$", tracker_runs.tensorboard),
    (r"\.wandb$", tracker_runs.wandb),
    (r"\.ya?ml$", saved_data.yaml),
    (r"\.mat$", saved_data.matlab),
    (r"\.(rds|rda|rdata)$", saved_data.r),
)
MAGIC = (
    (b"\x93NUMPY", saved_data.npy),
    (b"PK\3\4", saved_data.archive),
    (b"\x80\2\x8a\nl\xfc\x9cF\xf9 j\xa8P\x19", saved_data.torch),
    (b"PAR1", saved_data.parquet),
    (b"\x89HDF", saved_data.hdf5),
    (b"SQLite format", tracker_runs.mlflow_database),
    (b"", saved_data.pickles),
)
PACKAGES = {"yaml": "pyyaml", "google": "protobuf"}


def reader_of(path):
    if os.path.isdir(path):
        return tracker_runs.mlflow_folder
    with open(path, "rb") as file:
        head = file.read(16)
    named = [reader for name, reader in READERS if re.search(name, path, re.I)]
    return (named + [reader for start, reader in MAGIC if head.startswith(start)])[0]


def why(error):
    if isinstance(error, Unreadable):
        return str(error)
    lacking = re.match(r"No module named '?(\w+)", str(error))
    if isinstance(error, ImportError) and lacking:
        package = PACKAGES.get(lacking.group(1), lacking.group(1))
        return "it needs %s; name that under [environment] packages in the plan" % package
    said = re.sub(r"(?<![\w.])/\S*/", "", " ".join(str(error).split()))  # no path of this machine
    return "%s: %s" % (type(error).__name__, said[:300])


def main():
    with open("jobs.json") as file:
        jobs = json.load(file)
    for number, (path, most) in enumerate(jobs):
        try:
            kind, text = "text", lines_of(reader_of(path)(path), most)
        except Exception as error:  # any library may raise anything for a broken file
            kind, text = "fault", why(error)
        with open("unfinished", "wb") as file:
            file.write(text.encode("ascii", "replace"))
        os.rename("unfinished", "%d.%s" % (number, kind))


if __name__ == "__main__":
    main()
