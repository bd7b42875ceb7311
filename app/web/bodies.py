"""Reading a request's body within a limit."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.requests import Request
from starlette.types import Receive

from app.errors import Invalid, TooLarge
from app.settings import MIB


def refuse_if_over(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The body is over this route's limit of {limit // MIB} MiB. Send large data as a "
            "file, gzipped or as Parquet if need be, or in parts."
        )


async def blocks(receive: Receive, limit: int) -> AsyncIterator[bytes]:
    size, more = 0, True
    while more:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Invalid("The client hung up before the body ended.", code="client_gone")
        size += len(block := message.get("body", b""))
        refuse_if_over(size, limit)
        more = message.get("more_body", False)
        yield block


async def read(request: Request, limit: int) -> bytes:
    refuse_if_over(int(request.headers.get("content-length", 0)), limit)
    return b"".join([block async for block in blocks(request.receive, limit)])


async def spool(source: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        held = bytearray()
        async for block in source:
            held += block
            if len(held) >= MIB:
                await to_thread(file.write, held)
                held.clear()
        file.write(held)
