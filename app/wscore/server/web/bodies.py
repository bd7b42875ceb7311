"""Reading a request's body within a limit."""

from asyncio import to_thread
from collections.abc import AsyncIterator
from pathlib import Path

from starlette.types import Message, Receive, Scope

from wscore.errors import Invalid, TooLarge
from wscore.limits import MAX_SINGLE_BODY_BYTES, MIB
from wscore.server.web.access import identify
from wscore.server.web.headers import header
from wscore.server.web.problems import UnsupportedMediaType

# Parsing more than this holds up other requests noticeably.
QUICK_BYTES = 16 << 10


def check_headers(scope: Scope, limit: int) -> None:
    """Refuse what can be refused before any of the body is read."""
    if (header(scope, b"content-encoding") or "identity").lower() != "identity":
        raise UnsupportedMediaType(
            "Send the body uncompressed, without `Content-Encoding`. An uploaded file may itself "
            "be compressed, as loans.csv.gz is."
        )
    _refuse_if_over(int(header(scope, b"content-length") or 0), limit)


def _refuse_if_over(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(
            f"The body is over this route's limit of {limit // MIB} MiB. Send large data as a "
            "file, gzipped or as Parquet if need be, or in parts."
        )


async def blocks(scope: Scope, receive: Receive, limit: int, size: int = 0) -> AsyncIterator[bytes]:
    """The body after the `size` bytes that have been read already."""
    more = True
    while more:
        block, more = _opened(await receive(), size, limit)
        size += len(block)
        yield block
    # The key may have been revoked while the body was on its way.
    await identify(scope)


async def read_small(scope: Scope, receive: Receive) -> bytes:
    """A body that is parsed on the event loop, as soon as this returns."""
    body, more = _opened(await receive(), 0, MAX_SINGLE_BODY_BYTES)
    if more:
        body += await gather(blocks(scope, receive, MAX_SINGLE_BODY_BYTES, len(body)))
    else:
        await identify(scope)
    if len(body) > QUICK_BYTES:
        await scope["state"]["service"].turns.take(scope["state"]["caller"].id)
    return body


async def gather(source: AsyncIterator[bytes], most: int = MAX_SINGLE_BODY_BYTES) -> bytes:
    """All of `source`; or, if it is longer than `most`, a start that is longer too."""
    held, size = [], 0
    async for block in source:
        held.append(block)
        if (size := size + len(block)) > most:
            break
    return b"".join(held)


async def chained(start: bytes, rest: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    yield start
    async for block in rest:
        yield block


def _opened(message: Message, size: int, limit: int) -> tuple[bytes, bool]:
    if message["type"] == "http.disconnect":
        raise Invalid("The client hung up before the body ended.", code="client_gone")
    block = message.get("body", b"")
    _refuse_if_over(size + len(block), limit)
    return block, message.get("more_body", False)


async def spool(source: AsyncIterator[bytes], path: Path) -> None:
    with path.open("wb") as file:
        held = bytearray()
        async for block in source:
            held += block
            if len(held) >= MIB:
                await to_thread(file.write, held)
                held.clear()
        await to_thread(file.write, held)
