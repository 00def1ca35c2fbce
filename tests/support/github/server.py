"""HTTP/1.1 with keep-alive on loopback, a thread a connection."""

import selectors
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler

from .wire import Dropped, Request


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
                    connection, address = self._listener.accept()
                    self._connections.add(connection)
                    args = (connection, address)
                    threading.Thread(target=self._serve, args=args, daemon=True).start()

    def _serve(self, connection, address):
        try:
            _Connection(connection, address, self)
        except (ConnectionError, Dropped):
            pass
        except Exception as error:
            self._errors.append(error)
        finally:
            self._connections.discard(connection)
            connection.close()


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        request = Request(self.command, self.path, self.headers.items(), self._body())
        if self.server.stopping.wait(self.server.hub.latency):
            raise Dropped
        response = self.server.hub.handle(request)
        self.send_response_only(response.status)
        for name, value in response.headers.items():
            self.send_header(name, value)
        if response.status != 304:
            self.send_header("content-length", str(len(response.body)))
        self.end_headers()
        self.wfile.write(response.body)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def _body(self):
        if self.headers.get("transfer-encoding") != "chunked":
            return self._read(int(self.headers.get("content-length", 0)))
        body = b""
        while size := int(self.rfile.readline() or b"0", 16):
            body += self._read(size + 2)[:-2]
        self._read(2)
        return body

    def _read(self, size):
        data = self.rfile.read(size)
        if len(data) < size:
            raise Dropped
        return data
