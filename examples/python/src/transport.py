"""Blocking HTTP over wasi:http. The sandbox has no sockets, so `urllib.request` can't work."""

from urllib.parse import urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as http

from problem import Problem

METHODS: dict[str, http.Method] = {
    "GET": http.Method_Get(),
    "POST": http.Method_Post(),
    "PUT": http.Method_Put(),
    "DELETE": http.Method_Delete(),
}

# The maximum number of bytes that WASI allows in one blocking write.
CHUNK = 4096


def send(method: str, url: str, headers: dict[str, str], body: bytes) -> tuple[int, bytes]:
    """Returns the reply's status and body. Deadlines, retries and Ctrl-C are the host's job."""
    try:
        request = _request(method, url, headers)
        outgoing = request.body()
        with outgoing_handler.handle(request, None) as pending:
            _write(outgoing, body)
            with _wait(pending) as response:
                return response.status(), _read(response)
    except Err as error:
        raise Problem("The request failed", f"{method} {url}: {error.value}") from None


def _request(method: str, url: str, headers: dict[str, str]) -> http.OutgoingRequest:
    parts = urlsplit(url)
    fields = http.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    request = http.OutgoingRequest(fields)
    request.set_method(METHODS[method])
    request.set_scheme(http.Scheme_Https() if parts.scheme == "https" else http.Scheme_Http())
    request.set_authority(parts.netloc)
    request.set_path_with_query(f"{parts.path}?{parts.query}" if parts.query else parts.path)
    return request


def _write(outgoing: http.OutgoingBody, body: bytes) -> None:
    with outgoing.write() as stream:
        for start in range(0, len(body), CHUNK):
            stream.blocking_write_and_flush(body[start : start + CHUNK])
    http.OutgoingBody.finish(outgoing, None)


def _wait(pending: http.FutureIncomingResponse) -> http.IncomingResponse:
    with pending.subscribe() as ready:
        ready.block()
    taken = pending.get()
    assert isinstance(taken, Ok), "a reply that is ready can be taken once"
    if isinstance(taken.value, Err):
        raise taken.value
    return taken.value.value


def _read(response: http.IncomingResponse) -> bytes:
    body = bytearray()
    with response.consume() as incoming, incoming.stream() as stream:
        try:
            while True:
                body += stream.blocking_read(16 * CHUNK)
        except Err as end:
            if isinstance(end.value, streams.StreamError_Closed):
                return bytes(body)
            raise Err(end.value.value.to_debug_string()) from None
