"""A TCP proxy on loopback that misbehaves on request, for scripts/fleet and the TAP tests.

  pass          forwards everything
  hang          accepts connections, and passes on neither data nor a hang-up, as a cut cable does
  hang_up       accepts connections and closes them, as a load balancer before a dead node does
  vanish        also drops connection attempts, as a dead route does
  lose_replies  forwards a claim or renewal, and closes the connection instead of answering

As a program it leads to the Unix socket in its argument. It prints its port, and then answers each
line of its input, a mode or nothing, with the number of replies lost so far.
"""
import asyncio
import re
import socket
import sys
import threading
from asyncio import StreamReader, StreamWriter
from contextlib import suppress
from typing import Union

from .host import LOOPBACK

MODES = ("pass", "hang", "hang_up", "vanish", "lose_replies")
BACKLOG = 100
REQUEST = re.compile(rb"idgen\.(claim|renew)\(")
READY_FOR_QUERY = b"Z\0\0\0\x05I"  # follows the commit

Target = Union[int, str]  # a port on loopback, or the path of a Unix socket

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


class Proxy:
    def __init__(self) -> None:
        self.lost_replies = 0
        self._mode = "pass"
        self._never = _loop.create_future()
        self._listeners: dict[socket.socket, Target] = {}
        self._fillers: list[socket.socket] = []
        self._tasks: set[asyncio.Task[None]] = set()  # the loop itself holds them only weakly

    def relay(self, target: Target) -> int:
        """A new port that leads to the target."""
        listener = socket.create_server((LOOPBACK, 0), backlog=BACKLOG)
        listener.setblocking(False)
        self._listeners[listener] = target
        self.set_mode(self._mode)
        return int(listener.getsockname()[1])

    def set_mode(self, mode: str) -> None:
        if mode not in MODES:
            raise ValueError(f"unknown mode {mode}")
        asyncio.run_coroutine_threadsafe(self._switch(mode), _loop).result()

    async def _switch(self, mode: str) -> None:
        self._mode = mode
        while self._fillers:
            self._fillers.pop().close()
        for listener in self._listeners:
            if mode == "vanish":
                _loop.remove_reader(listener)
                self._fill_queue(listener)
            else:
                _loop.add_reader(listener, self._accept, listener)

    def _fill_queue(self, listener: socket.socket) -> None:
        """The kernel drops what arrives at a full queue of connections."""
        for _ in range(BACKLOG + 1):
            filler = socket.socket()
            filler.setblocking(False)
            filler.connect_ex(listener.getsockname())
            self._fillers.append(filler)

    def _accept(self, listener: socket.socket) -> None:
        with suppress(OSError):
            client = listener.accept()[0]
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            task = _loop.create_task(self._serve(client, self._listeners[listener]))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _hang_if_silent(self) -> None:
        if self._mode in ("hang", "vanish"):
            await self._never

    async def _serve(self, client: socket.socket, target: Target) -> None:
        reader, writer = await asyncio.open_connection(sock=client)
        with suppress(OSError):
            # A connection that is closed before its first word, like a filler, goes no further.
            if self._mode != "hang_up" and (first := await reader.read(1 << 16)):
                await self._hang_if_silent()
                far_reader, far_writer = await (
                    asyncio.open_unix_connection(target) if isinstance(target, str)
                    else asyncio.open_connection(LOOPBACK, target))
                far_writer.write(first)
                doomed = asyncio.Event()
                await asyncio.gather(self._copy(reader, far_writer, doomed, replies=False),
                                     self._copy(far_reader, writer, doomed, replies=True))
        writer.close()

    async def _copy(self, reader: StreamReader, writer: StreamWriter, doomed: asyncio.Event,
                    replies: bool) -> None:
        """One direction of a connection. It is doomed once it has carried a request to be lost."""
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await self._hang_if_silent()
                if not replies and self._mode == "lose_replies" and REQUEST.search(data):
                    doomed.set()
                if not (replies and doomed.is_set()):
                    writer.write(data)
                    await writer.drain()
                elif data.endswith(READY_FOR_QUERY):
                    self.lost_replies += 1
                    break
        await self._hang_if_silent()
        writer.close()


def main(path: str) -> None:
    proxy = Proxy()
    print(proxy.relay(path), flush=True)
    for line in sys.stdin:
        if mode := line.strip():
            proxy.set_mode(mode)
        print(proxy.lost_replies, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
