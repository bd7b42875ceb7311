"""How a route gets this process's scorers."""

from typing import Annotated

from fastapi import Depends, Request

from wscore.server.models.scorer_cache import ScorerCache


async def _scorers(request: Request) -> ScorerCache:
    scorers: ScorerCache = request.state.scorers
    return scorers


Scorers = Annotated[ScorerCache, Depends(_scorers)]
