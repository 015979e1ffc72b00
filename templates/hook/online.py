# The sitecustomize of a run that may download: it notes the hash of each whole HTTP body.
# Any interpreter may load this, Python 2 too, so it has no annotations and no f-strings.
import os
import sys


def _noting(method, log):
    import hashlib

    def read(self, *given, **named):
        if getattr(self, "_rra_reading", False):  # read() can call readinto()
            return method(self, *given, **named)
        total = vars(self).setdefault("_rra_hash", hashlib.sha256())
        self._rra_reading = True
        try:
            got = method(self, *given, **named)
        finally:
            self._rra_reading = False
        if isinstance(got, int):
            total.update(memoryview(given[0]).cast("B")[:got] if given else b"")
        else:
            total.update(got or b"")
        if self.isclosed() and self.status == 200 and not self.length:
            with open(log, "a") as file:
                file.write(total.hexdigest() + "\n")
        return got

    return read


def _install(log):
    done = []

    def hook(event, _):  # nothing is imported before the study's own code does it
        if event == "socket.connect" and not done:
            response = getattr(sys.modules.get("http.client"), "HTTPResponse", None)
            if response:
                done.append(True)
                response.read = _noting(response.read, log)
                response.readinto = _noting(response.readinto, log)

    sys.addaudithook(hook)


def _load_the_hidden_one():
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    own = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError:
        sys.modules["sitecustomize"] = own


if hasattr(sys, "addaudithook") and "RRA_BODIES" in os.environ:
    _install(os.environ["RRA_BODIES"])
_load_the_hidden_one()
