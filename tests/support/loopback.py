"""httpx over plain asyncio streams, at a fraction of the cost of httpcore and anyio.

It speaks only the HTTP that the stand-in GitHub does. The `ploomy` command, in this process or as
a child, keeps httpx's own transport.
"""

import asyncio
from collections import defaultdict

import httpx


class Loopback(httpx.AsyncBaseTransport):
    def __init__(self):
        self._idle = defaultdict(list)

    async def handle_async_request(self, request):
        idle = self._idle[request.url.port]
        reader, writer = idle.pop() if idle else await _connect(request.url)
        head = [b"%b %b HTTP/1.1" % (request.method.encode(), request.url.raw_path)]
        head += map(b": ".join, request.headers.raw)
        try:
            writer.write(b"\r\n".join([*head, b"", request.content]))
            response = await _response(reader)
        except BaseException:
            writer.close()
            raise
        idle.append((reader, writer))
        return response

    async def aclose(self):
        for idle in self._idle.values():
            while idle:
                idle.pop()[1].close()


async def _connect(url):
    assert (url.scheme, url.host) == ("http", "127.0.0.1"), f"{url} is not a stand-in"
    try:
        return await asyncio.open_connection(url.host, url.port)
    except OSError as error:
        raise httpx.ConnectError(str(error)) from error


async def _response(reader):
    try:
        status, *lines = (await reader.readuntil(b"\r\n\r\n"))[:-4].split(b"\r\n")
        headers = dict(line.split(b": ", 1) for line in lines)
        body = await reader.readexactly(int(headers.get(b"content-length", 0)))
    except (asyncio.IncompleteReadError, ConnectionError) as error:
        raise httpx.RemoteProtocolError("Server disconnected.") from error
    return httpx.Response(int(status.split()[1]), headers=headers, stream=httpx.ByteStream(body))
