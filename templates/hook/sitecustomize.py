# Lists the files that Python opens, in strace's own form, where strace cannot be had.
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
            fresh = flags & (os.O_TRUNC | os.O_EXCL)
            mode = "O_TRUNC" if fresh else "O_WRONLY" if flags & os.O_WRONLY else "O_RDONLY"
            name = "".join(chr(b) if 32 <= b < 127 and b not in b"\\<>" else "\\" + format(b, "03o")
                           for b in path)  # fmt: skip
            if fresh or os.path.isfile(path):
                os.write(trace, ("0 open(" + mode + ") = 3<" + name + ">\n").encode())
        except (OSError, TypeError, ValueError):
            pass
        finally:
            inside.pop()

    sys.addaudithook(hook)


if hasattr(sys, "addaudithook") and "RRA_TRACE" in os.environ:
    _install()
