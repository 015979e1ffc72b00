# A pickle module that imports only the libraries of numbers, and none of the study's own code.
# That keeps the listing quick and apart from the study's files. The sandbox is what keeps it safe.
import pickle

_BUILT_IN = ("builtins", "__builtin__")
_LIBRARIES = (
    "numpy pandas pyarrow scipy torch jax jaxlib ml_dtypes tensorflow pytz dateutil zoneinfo "
    "collections datetime decimal fractions array copyreg copy_reg _codecs"
)


class NeedsJoblib(Exception):
    pass


class StandIn(dict):
    """An object of any other class: its attributes, its items, or its members."""

    def __new__(cls, *members, **_):
        self = dict.__new__(cls)
        self.members = list(members)
        return self

    def __init__(self, *_, **__):
        self.members = []  # a function was called, and its arguments are not its result

    def __hash__(self):
        return id(self)

    def __setstate__(self, state):
        for part in state if isinstance(state, tuple) else [state]:  # with __slots__, two parts
            if isinstance(part, dict):
                self.update(part)

    def append(self, member):
        self.members.append(member)

    def extend(self, members):
        self.members.extend(members)


def _rebuilt(content):
    made = StandIn()
    made.__setstate__(content if isinstance(content, dict) else None)
    made.extend(content if isinstance(content, (list, tuple)) else ())
    return made


class Unpickler(pickle.Unpickler):
    def find_class(self, module, name):
        top = module.partition(".")[0]
        if top == "joblib":
            raise NeedsJoblib
        if top not in _LIBRARIES.split() and top not in _BUILT_IN:
            return StandIn
        found = pickle.Unpickler.find_class(self, module, name)
        if name == "_reconstructor":  # how the oldest protocols make an object
            return lambda cls, *more: _rebuilt(more[1]) if cls is StandIn else found(cls, *more)
        return found if top not in _BUILT_IN or isinstance(found, type) else StandIn


def load(file, **options):
    return Unpickler(file, **options).load()
