"""Parameters that several routes share."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query
from pydantic import BaseModel

from gabp.api.bodies import JsonRoute
from gabp.api.problems import DOCUMENTED
from gabp.store.records import Idempotency, Paging

MAX_INDEX = 2**30

IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=255,
        description="A repeat of the request with the same key gets what the first one made.",
    ),
]
Standalone = Annotated[bool, Query(description="Leave out what belongs to a comparison.")]


async def _paging(
    limit: Annotated[int, Query(ge=1, le=1000)] = Paging.limit,
    after: Annotated[int | None, Query(ge=0, le=2**53, description="The `next` of the page before.")] = None,
) -> Paging:
    return Paging(limit, after)


CurrentPaging = Annotated[Paging, Depends(_paging)]


def new_router(prefix: str, tag: str) -> APIRouter:
    return APIRouter(prefix=prefix, tags=[tag], route_class=JsonRoute, responses=DOCUMENTED)


def idempotency(key: str | None, *request: BaseModel | bytes) -> Idempotency | None:
    if not key:
        return None
    digest = hashlib.sha256()
    for part in request:
        digest.update(part if isinstance(part, bytes) else part.model_dump_json().encode())
    return Idempotency(key, digest.hexdigest())
