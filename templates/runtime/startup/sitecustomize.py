# Keeps each figure that pyplot is told to show, since a run has no screen, and watches downloads.
# Any interpreter may load this, Python 2 too, so it has no annotations and no f-strings.
# mypy: ignore-errors
import functools
import os
import sys

_MOST = 100
_WATCHERS = {}  # by a module's name, what is done to it once it is loaded


def _keep(figure, folder):
    try:
        number = len(os.listdir(folder)) + 1
        if number <= _MOST:
            figure.savefig(os.path.join(folder, str(number).zfill(3) + ".png"))
    except Exception as error:  # the authors' code did not ask for this, and must not fail by it
        sys.stderr.write("UserWarning: a shown figure was not kept: " + type(error).__name__ + "\n")


def _watch(pyplot, folder):
    real_show, real_savefig, closed = pyplot.show, pyplot.savefig, []

    @functools.wraps(real_show)
    def show(*arguments, **options):
        if pyplot.get_backend().lower() != "agg":  # a notebook displays its own
            return real_show(*arguments, **options)
        helpers = sys.modules["matplotlib._pylab_helpers"]
        managers = helpers.Gcf.get_all_fig_managers()
        for manager in sorted(managers, key=lambda each: each.num):
            _keep(manager.canvas.figure, folder)
        # A person would now close the windows, so the next plot starts a new figure.
        block = arguments[0] if arguments else options.get("block")
        if managers and (block or (block is None and not pyplot.isinteractive())):
            closed[:] = [pyplot.gcf()]
            pyplot.close("all")
        return None

    @functools.wraps(real_savefig)
    def savefig(*arguments, **options):
        """Code that was written for no screen saves a figure after showing it."""
        is_late = closed and not pyplot.get_fignums()
        return (closed[0].savefig if is_late else real_savefig)(*arguments, **options)

    pyplot.show, pyplot.savefig = show, savefig


class _Finder:
    """Lets the usual finders load a module, and then watches it."""

    def find_spec(self, name, path=None, target=None):
        if name not in _WATCHERS:
            return None
        from importlib.machinery import PathFinder

        spec = PathFinder.find_spec(name, path)
        if spec:
            load = spec.loader.exec_module

            def exec_module(module):
                load(module)
                _WATCHERS[name](module)

            spec.loader.exec_module = exec_module
        return spec

    def find_module(self, name, path=None):  # Python 2
        return self if name in _WATCHERS else None

    def load_module(self, name):
        sys.meta_path.remove(self)
        __import__(name)
        _WATCHERS[name](sys.modules[name])
        return sys.modules[name]


def _load_the_next():
    """This file hides any other of its name."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [each for each in sys.path if os.path.abspath(each) != here]
    _Finder.module = sys.modules.pop(__name__)  # Python 2 empties a module that nothing holds
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = _Finder.module


if os.environ.get("RRA_SHOWN"):
    _WATCHERS["matplotlib.pyplot"] = functools.partial(_watch, folder=os.environ["RRA_SHOWN"])
if os.environ.get("RRA_BODIES") and sys.version_info >= (3, 4):
    import rra_bodies

    _WATCHERS["http.client"] = functools.partial(
        rra_bodies.watch, log=os.environ["RRA_BODIES"], store=os.environ.get("RRA_STORED", "")
    )
for _name in set(_WATCHERS) & set(sys.modules):  # a .pth file has loaded it
    _WATCHERS[_name](sys.modules[_name])
if _WATCHERS:
    sys.meta_path.insert(0, _Finder())
_load_the_next()
