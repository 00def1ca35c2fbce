"""HTTP/1.1 with keep-alive on loopback, a thread a connection."""

import selectors
import socket
import threading
from contextlib import suppress
from http.client import responses
from itertools import takewhile

from .wire import Dropped, Request

TRICKLE_SECONDS = 0.02


class Server:
    """Unlike socketserver's, it stops at once and ends its idle connections."""

    def __init__(self, hub):
        self.hub = hub
        self.stopping = threading.Event()
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.port = self._listener.getsockname()[1]
        self._wake, self._woken = socket.socketpair()
        self._connections = set()
        self._errors = []
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def stop(self):
        """Raises the first error of a route or a hook, which the client saw as a lost answer."""
        self.stopping.set()
        self._wake.send(b"!")
        self._acceptor.join()
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for each in (self._listener, self._wake, self._woken):
            each.close()
        if self._errors:
            raise self._errors[0]

    def _accept(self):
        with selectors.DefaultSelector() as selector:
            selector.register(self._listener, selectors.EVENT_READ)
            selector.register(self._woken, selectors.EVENT_READ)
            while selector.select() and not self.stopping.is_set():
                with suppress(ConnectionError):
                    connection, _ = self._listener.accept()
                    self._connections.add(connection)
                    threading.Thread(target=self._serve, args=[connection], daemon=True).start()

    def _serve(self, connection):
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            with connection.makefile("rb") as incoming:
                for line in incoming:
                    self._send(connection, self._answer(line, incoming))
        except (ConnectionError, Dropped):
            pass
        except Exception as error:
            self._errors.append(error)
        finally:
            self._connections.discard(connection)
            connection.close()

    def _send(self, connection, answer):
        at_once = answer.index(b"\r\n\r\n") + 4 if self.hub.trickles else len(answer)
        connection.sendall(answer[:at_once])
        for byte in answer[at_once:]:
            if self.stopping.wait(TRICKLE_SECONDS):
                raise Dropped
            connection.sendall(bytes([byte]))

    def _answer(self, line, incoming):
        method, target, _ = line.decode().split()
        lines = takewhile(bytes.strip, incoming)
        fields = (each.decode("latin-1").partition(":") for each in lines)
        headers = {name.lower(): value.strip() for name, _, value in fields}
        request = Request(method, target, headers.items(), _body(incoming, headers))
        if self.stopping.wait(self.hub.latency):
            raise Dropped
        response = self.hub.handle(request)
        length = {} if response.status == 304 else {"content-length": len(response.body)}
        head = [f"HTTP/1.1 {response.status} {responses.get(response.status, '')}"]
        head += [f"{name}: {value}" for name, value in (response.headers | length).items()]
        return "\r\n".join([*head, "", ""]).encode("latin-1") + response.body


def _body(incoming, headers):
    if headers.get("transfer-encoding") != "chunked":
        return _read(incoming, int(headers.get("content-length", 0)))
    body = b""
    while size := int(incoming.readline() or b"0", 16):
        body += _read(incoming, size + 2)[:-2]
    _read(incoming, 2)
    return body


def _read(incoming, size):
    data = incoming.read(size)
    if len(data) < size:
        raise Dropped
    return data
