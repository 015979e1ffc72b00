# Lists the files that Python opens, in the form of tracer.py, where that cannot run.
# Any interpreter may load this, Python 2 too, so it has no annotations and no f-strings.
import os
import sys


def _install():
    trace = os.open(os.environ["RRA_TRACE"], os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    inside = []

    def hook(event, arguments):
        if event != "open" or inside or isinstance(arguments[0], int):
            return
        inside.append(True)
        try:
            path, flags = os.path.realpath(os.fsencode(arguments[0])), arguments[2]
            if flags & (os.O_TRUNC | os.O_EXCL):
                os.write(trace, b"W" + path + b"\0")
            elif not flags & os.O_WRONLY and not os.path.isdir(path):
                os.write(trace, (b"R" if os.path.isfile(path) else b"M") + path + b"\0")
        except (OSError, TypeError, ValueError):
            pass
        finally:
            inside.pop()

    sys.addaudithook(hook)


if hasattr(sys, "addaudithook") and "RRA_TRACE" in os.environ:
    _install()
