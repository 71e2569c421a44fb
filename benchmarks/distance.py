"""A proxy on loopback that makes a server seem far away."""

import asyncio
import multiprocessing
import socket
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

_IN_FLIGHT = 64  # reads of up to 256 kB, which is ample for the delay


async def _carry(reader, writer, delay):
    loop, queue = asyncio.get_running_loop(), asyncio.Queue(_IN_FLIGHT)

    async def deliver():
        while (item := await queue.get())[1]:
            await asyncio.sleep(item[0] - loop.time())
            writer.write(item[1])
            with suppress(OSError):
                await writer.drain()
        writer.close()

    delivering = asyncio.create_task(deliver())
    with suppress(OSError):
        while data := await reader.read(1 << 18):
            await queue.put((loop.time() + delay, data))
    await queue.put((0, b""))
    await delivering


async def _serve(listener, port, trip):
    async def connected(reader, writer):
        await asyncio.sleep(trip)  # TCP's own handshake
        far = await asyncio.open_connection("127.0.0.1", port, limit=1 << 20)
        await asyncio.gather(_carry(reader, far[1], trip / 2), _carry(far[0], writer, trip / 2))

    await (await asyncio.start_server(connected, sock=listener, limit=1 << 20)).serve_forever()


@contextmanager
def distant(db, trip):
    """The same database, with a URL at which a round trip takes `trip` seconds."""
    port = urlsplit(db.url).port
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        proxy = multiprocessing.get_context("fork").Process(
            target=lambda: asyncio.run(_serve(listener, port, trip))
        )
        proxy.start()
        far = type(db)(db.dialect, db.url.replace(f":{port}/", f":{listener.getsockname()[1]}/"))
    try:
        yield far
    finally:
        far.close()
        proxy.kill()
        proxy.join()
