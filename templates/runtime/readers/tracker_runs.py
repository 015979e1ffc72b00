# Readers of what TensorBoard, W&B and MLflow keep on disk. Each gives a record for each step.
import json
import os
import re
import shutil
import sqlite3
import struct
from importlib import import_module

from json_text import Pairs, Steps, Unreadable

_EVENTS = ("tensorboard.compat.proto", "tensorboardX.proto", "tensorflow.core.util")
_WANDB_BLOCK = 32768


def _by_step(values, naming=()):
    """From (step, tag, value). Each tag keeps its order, also where the steps begin again."""
    steps, of_step, of_tag = Steps(), {}, {}
    for step, tag, value in values:
        if of_step.get(step, -1) <= of_tag.get(tag, -1):
            of_step[step] = len(steps)
            steps.append(Pairs([("_step", step)] + list(naming)))
        of_tag[tag] = of_step[step]
        steps[of_step[step]].append((tag, value))
    return steps


def _take(file, size):
    content = file.read(size)
    if len(content) < size:
        raise Unreadable("it is cut short; the code must close its logger")
    return content


def _single(value):
    """The shortest decimal that is the same float32."""
    forms = (float("%.*g" % (digits, value)) for digits in range(6, 10))
    packed = struct.pack("<f", value)
    return next((x for x in forms if abs(x) < 3.4e38 and struct.pack("<f", x) == packed), value)


def _event_class():
    for package in _EVENTS:
        try:
            return import_module(package + ".event_pb2").Event
        except ImportError:
            pass
    raise ImportError("No module named tensorboard")


def _scalars(path):
    parse = _event_class().FromString
    with open(path, "rb") as file:
        while file.tell() < os.path.getsize(path):
            size = struct.unpack("<QI", _take(file, 12))[0]
            event = parse(_take(file, size + 4)[:-4])
            for each in event.summary.value:
                tensor = each.tensor
                form = {1: "<f", 2: "<d"}.get(tensor.dtype)
                if each.HasField("simple_value"):
                    yield event.step, each.tag, _single(each.simple_value)
                elif form and all(dim.size == 1 for dim in tensor.tensor_shape.dim):
                    listed = list(tensor.float_val) + list(tensor.double_val)
                    value = (listed or struct.unpack(form, tensor.tensor_content))[0]
                    yield event.step, each.tag, _single(value) if form == "<f" else value


def tensorboard(path):
    return _by_step(_scalars(path))


def _wandb_records(path):
    """The frames are those of a LevelDB log. wandb no longer has a reader of them in Python."""
    parse, pieces = import_module("wandb.proto.wandb_internal_pb2").Record.FromString, b""
    with open(path, "rb") as file:
        if not _take(file, 7).startswith(b":W&B"):
            raise Unreadable("it is not a run of W&B")
        while file.tell() < os.path.getsize(path):
            if -file.tell() % _WANDB_BLOCK in range(1, 7):  # too little room for a frame
                file.seek(-file.tell() % _WANDB_BLOCK, 1)
                continue
            _, size, kind = struct.unpack("<IHB", _take(file, 7))
            pieces += _take(file, size)
            if kind in (1, 4):  # a whole record, or the last piece of one
                yield parse(pieces)
                pieces = b""
        if pieces:
            _take(file, 1)


def _items(items):
    named = ((each.key or ".".join(each.nested_key), each.value_json) for each in items)
    return [(k, json.loads(v)) for k, v in named if k == "_step" or not k.startswith("_")]


def wandb(path):
    """What the code put into the summary is `summary.NAME`, and NAME too unless it logged that."""
    steps, summary = Steps(), {}
    for record in _wandb_records(path):
        if record.HasField("history"):
            steps.append(Pairs(_items(record.history.item)))
        summary.update(_items(record.summary.update))
    logged = set(name for step in steps for name, _ in step)
    alone = [pair for pair in summary.items() if pair[0] not in logged]
    return Steps(steps + [Pairs(alone + [("summary", summary)])] if summary else steps)


def _mlflow(runs):
    """From (name, parameters, metrics) in order of start. Parameters tell its runs apart."""
    settings = set(pair for _, parameters, _ in runs for pair in parameters.items())
    varied = set(k for k, v in settings if any(each.get(k) != v for _, each, _ in runs))
    steps = Steps()
    for name, parameters, metrics in runs:
        naming = [("_params." + k, v) for k, v in sorted(parameters.items()) if k in varied]
        steps.extend(_by_step(metrics, [("_run", name)] + naming))
    return steps


def mlflow_database(path):
    """From a copy, since SQLite may write to what it opens."""
    for suffix in ("", "-wal"):
        if os.path.exists(path + suffix):
            shutil.copyfile(path + suffix, "mlflow.db" + suffix)
    database, runs = sqlite3.connect("mlflow.db"), []
    active = "select run_uuid, name from runs where lifecycle_stage = 'active' order by start_time"
    for run, name in database.execute(active).fetchall():
        parameters = database.execute("select key, value from params where run_uuid = ?", [run])
        logged = "select step, key, value, is_nan from metrics where run_uuid = ? order by rowid"
        metrics = [
            (step, key, float("nan") if is_nan else value)
            for step, key, value, is_nan in database.execute(logged, [run])
        ]
        runs.append((name, dict(parameters), metrics))
    database.close()
    return _mlflow(runs)


def _texts(folder):
    for top, _, names in sorted(os.walk(folder)):
        for path in sorted(os.path.join(top, name) for name in names):
            with open(path, "rb") as file:
                yield os.path.relpath(path, folder), file.read().decode("utf-8", "replace")


def mlflow_folder(path):
    """A metric's file has a line for each value: the time, the value and the step."""
    runs = []
    for run in (os.path.join(path, name) for name in sorted(os.listdir(path))):
        if not os.path.isdir(os.path.join(run, "metrics")):
            continue
        with open(os.path.join(run, "meta.yaml"), "rb") as file:
            meta = dict(re.findall(r"(?m)^(\w+): (.*)", file.read().decode("utf-8", "replace")))
        files = _texts(os.path.join(run, "metrics"))
        lines = [(key, line.split()) for key, text in files for line in text.splitlines()]
        lines.sort(key=lambda pair: int(pair[1][0]))
        metrics = [(int((cells + [0])[2]), key, float(cells[1])) for key, cells in lines]
        name = dict(_texts(os.path.join(run, "tags"))).get("mlflow.runName")
        parameters = dict(_texts(os.path.join(run, "params")))
        if meta.get("lifecycle_stage") != "deleted":
            runs.append((int(meta["start_time"]), (name, parameters, metrics)))
    return _mlflow([run for _, run in sorted(runs, key=lambda pair: pair[0])])
