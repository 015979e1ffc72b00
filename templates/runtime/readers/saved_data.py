# Readers of arrays, pickles and tables. Each gives the documents in a file.
import bz2
import gzip
import json
import os
import subprocess
import zipfile
from decimal import Decimal
from importlib import import_module

import unpickling
from json_text import Pairs, Unreadable


def _each(file, load):
    """Code may save to one open file many times."""
    documents, end = [], file.seek(0, 2) or file.tell()
    file.seek(0)
    while file.tell() < end:
        documents.append(load(file))
    return documents


def npy(path):
    numpy = import_module("numpy")
    with open(path, "rb") as file:
        return _each(file, lambda file: numpy.load(file, allow_pickle=True))


def archive(path):
    with zipfile.ZipFile(path) as packed:
        if any(name.endswith("data.pkl") for name in packed.namelist()):
            return torch(path)
    arrays = import_module("numpy").load(path, allow_pickle=True)
    return [Pairs((name, arrays[name]) for name in arrays.files)]


def torch(path):
    load = import_module("torch").load
    options = {"weights_only": False} if "weights_only" in (load.__doc__ or "") else {}
    return [load(path, map_location="cpu", pickle_module=unpickling, **options)]


def pickles(path):
    with open(path, "rb") as file:
        head = file.read(6)
    opener = {b"\x1f\x8b": gzip.open, b"BZ": bz2.BZ2File}.get(head[:2], open)
    opener = import_module("lzma").open if head == b"\xfd7zXZ\0" else opener
    try:
        if not head.startswith(b"x"):  # zlib, as only joblib writes it
            with opener(path, "rb") as file:
                return _each(file, unpickling.load)
    except unpickling.NeedsJoblib:
        pass
    return [import_module("joblib").load(path)]


def parquet(path):
    try:
        return [import_module("pandas").read_parquet(path)]
    except ImportError:
        return [import_module("pyarrow.parquet").read_table(path).to_pydict()]


def hdf5(path):
    with open(path, "rb") as file:
        if b"pandas_type" in file.read(2**16):
            with import_module("pandas").HDFStore(path, "r") as store:
                return [Pairs((n.strip("/").replace("/", "."), store[n]) for n in store)]
    return [_group(import_module("h5py").File(path, "r"), lambda dataset: dataset)]


def _group(group, convert, above=()):
    """A link to another file is not followed. A dataset's attribute is DATASET.NAME."""
    pairs = Pairs(group.attrs.items())
    for name in group:
        if type(group.get(name, getlink=True)).__name__ != "HardLink" or group[name] in above:
            continue
        member = group[name]
        if hasattr(member, "dtype"):
            pairs.append((name, convert(member)))
            pairs.extend(((name, key), value) for key, value in member.attrs.items())
        else:
            pairs.append((name, _group(member, convert, above + (group,))))
    return pairs


def matlab(path):
    with open(path, "rb") as file:
        if file.read(10) == b"MATLAB 7.3":  # HDF5, with the dimensions in reverse
            file = import_module("h5py").File(path, "r")
            return [_group(file, lambda dataset: dataset[()].T.squeeze())]
    found = import_module("scipy.io").loadmat(path, squeeze_me=True, struct_as_record=False)
    return [Pairs(pair for pair in found.items() if not pair[0].startswith("__"))]


def r(path):
    script = os.path.join(os.path.dirname(os.path.abspath(__file__)), "saved_data.R")
    try:
        failed = subprocess.call(["Rscript", "--vanilla", script, path, "r.json"])
    except OSError:
        raise Unreadable("it needs R; name r-base under [environment] conda in the plan")
    if failed:
        raise Unreadable("R did not load it")
    with open("r.json", "rb") as file:
        return [json.loads(file.read().decode("utf-8", "replace"), object_pairs_hook=Pairs)]


def yaml(path):
    with open(path, "rb") as file:
        content = file.read()
    try:
        return [json.loads(content, object_pairs_hook=Pairs, parse_float=Decimal)]
    except ValueError:
        pass
    try:
        library = import_module("yaml")
    except ImportError as lacking:
        try:
            return [
                _node(each) for each in import_module("ruamel.yaml").YAML().compose_all(content)
            ]
        except ImportError:
            raise lacking
    if b"!!python/object/apply:numpy" in content:  # yaml.dump writes its numbers as bytes
        return list(library.load_all(content, getattr(library, "UnsafeLoader", library.Loader)))
    return [_node(each) for each in library.compose_all(content)]


def _node(node, made=None):
    """Not as a loader gives it, which keeps one of two equal keys, and reads 010 as 8."""
    made = {} if made is None else made
    if not isinstance(node.value, list):
        try:
            return Decimal(node.value.lower().replace(".nan", "nan").replace(".inf", "inf"))
        except ArithmeticError:
            return node.value
    if id(node) not in made:  # an alias is the same node again
        made[id(node)] = value = Pairs() if node.id == "mapping" else []
        for each in node.value:
            is_pair = isinstance(each, tuple)
            value.append((each[0].value, _node(each[1], made)) if is_pair else _node(each, made))
    return made[id(node)]
