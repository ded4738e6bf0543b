"""TCP relays on loopback that can fall silent, as a cut network does."""
import asyncio
import threading
from contextlib import suppress
from functools import partial

from .host import LOOPBACK

_loop = asyncio.new_event_loop()
threading.Thread(target=_loop.run_forever, daemon=True).start()


class Cable:
    """One machine's link to the others. Once cut, it passes on neither data nor a hang-up."""

    def __init__(self) -> None:
        self._cut = False
        self._never = _loop.create_future()

    def cut(self) -> None:
        self._cut = True

    def relay(self, port: int) -> int:
        """A new port that leads to the given one through this cable."""
        start = asyncio.start_server(partial(self._serve, port), LOOPBACK, 0)
        server = asyncio.run_coroutine_threadsafe(start, _loop).result()
        return int(server.sockets[0].getsockname()[1])

    async def _hang_if_cut(self) -> None:
        if self._cut:
            await self._never

    async def _serve(
            self, port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await self._hang_if_cut()
        try:
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, port)
        except OSError:
            writer.close()
        else:
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                await self._hang_if_cut()
                writer.write(data)
                await writer.drain()
        await self._hang_if_cut()
        writer.close()
