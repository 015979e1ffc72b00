# Notes the hash of each whole HTTP body, and reads a stored file if its server has the same.
# Any Python 3 may load this, so it has no annotations and no f-strings.
# mypy: ignore-errors
import functools
import os

_SMALLEST = 2**16  # bytes; asking the server has by then brought most of a smaller one
_SETTLED = 60  # seconds; a younger file can change again and keep its date (RFC 7232, 2.2.2)


def _version(response):
    """How the server tells this file from any other at its address. None if it may be no file."""
    from email.utils import mktime_tz, parsedate_tz

    header = response.headers.get
    tag, changed = header("ETag", "W/"), header("Last-Modified")
    if not response.length or header("Content-Encoding", "identity") != "identity":
        return None
    if "no-store" in header("Cache-Control", "").lower():
        return None
    if not changed:
        return None if tag.startswith("W/") else (tag, response.length)
    then, now = parsedate_tz(changed), parsedate_tz(header("Date"))
    is_settled = then and now and mktime_tz(now) - mktime_tz(then) >= _SETTLED
    return (tag, changed, response.length) if is_settled else None


class _Body:
    def __init__(self, connection, response):
        import hashlib

        self.total, self.size, self.is_busy = hashlib.sha256(), 0, False
        self.expected, self.key, self.address = response.length, "-", "-"
        method, target = getattr(connection, "_rra_request", ("", ""))
        version = method == "GET" and _version(response)
        if version:
            host = connection._tunnel_host or connection.host
            port = connection._tunnel_port or connection.port
            if response.length >= _SMALLEST:
                self.key = hashlib.sha256(ascii((host, port, target, version)).encode()).hexdigest()
            if target.startswith("/") and "?" not in target:  # a query can hold a password
                self.address = host + target


def _use_stored(connection, response, path):
    """The server has answered as it did before, so only the transfer is saved."""
    if os.path.isfile(path) and os.path.getsize(path) == response.length:
        unread, response.fp = response.fp, open(path, "rb")  # noqa: SIM115
        unread.close()
        if connection.sock:  # its next request opens another
            connection.sock.close()
            connection.sock = None


def _noting(method, log):
    @functools.wraps(method)
    def read(self, *given, **named):
        body = getattr(self, "_rra_body", None)
        if not body or body.is_busy:  # read() can call readinto()
            return method(self, *given, **named)
        body.is_busy = True
        try:
            got = method(self, *given, **named)
        finally:
            body.is_busy = False
        part = got or b""
        if isinstance(got, int):
            part = memoryview(given[0]).cast("B")[:got] if given else b""
        body.total.update(part)
        body.size += len(part)
        if self.isclosed() and body.size and body.expected in (None, body.size):
            self._rra_body = None
            with open(log, "a", encoding="utf-8") as file:
                print(body.total.hexdigest(), body.size, body.key, body.address, file=file)
        return got

    return read


def watch(client, log, store):
    """`client` is http.client, on which urllib and requests are built."""
    real_put, real_get = client.HTTPConnection.putrequest, client.HTTPConnection.getresponse

    @functools.wraps(real_put)
    def putrequest(self, method, url, *given, **named):
        self._rra_request = (method, url or "/")
        return real_put(self, method, url, *given, **named)

    @functools.wraps(real_get)
    def getresponse(self):
        response = real_get(self)
        if response.status == 200:
            response._rra_body = _Body(self, response)
            _use_stored(self, response, os.path.join(store, response._rra_body.key))
        return response

    client.HTTPConnection.putrequest, client.HTTPConnection.getresponse = putrequest, getresponse
    client.HTTPResponse.read = _noting(client.HTTPResponse.read, log)
    client.HTTPResponse.readinto = _noting(client.HTTPResponse.readinto, log)
