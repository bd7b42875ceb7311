"""Reading a request's body within a limit."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.requests import Request
from starlette.types import Message, Receive

from wscore.errors import Invalid, TooLarge
from wscore.limits import MIB
from wscore.server.web.headers import header


def refuse_if_over(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The body is over this route's limit of {limit // MIB} MiB. Send large data as a "
            "file, gzipped or as Parquet if need be, or in parts."
        )


def refuse_if_announced_over(request: Request, limit: int) -> None:
    refuse_if_over(int(header(request.scope, b"content-length") or 0), limit)


async def blocks(receive: Receive, limit: int, size: int = 0) -> AsyncIterator[bytes]:
    """The body after the `size` bytes that have been read already."""
    more = True
    while more:
        block, more = _opened(await receive(), size, limit)
        size += len(block)
        yield block


async def read(request: Request, limit: int) -> bytes:
    refuse_if_announced_over(request, limit)
    first, more = _opened(await request.receive(), 0, limit)
    if not more:
        return first
    return b"".join([first, *[rest async for rest in blocks(request.receive, limit, len(first))]])


def _opened(message: Message, size: int, limit: int) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise Invalid("The client hung up before the body ended.", code="client_gone")
    block = message.get("body", b"")
    refuse_if_over(size + len(block), limit)
    return block, message.get("more_body", False)


async def spool(source: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        held = bytearray()
        async for block in source:
            held += block
            if len(held) >= MIB:
                await to_thread(file.write, held)
                held.clear()
        file.write(held)
