"""The pages at `/`. They call the same services as the API."""

from fastapi import FastAPI

from gabp.web import (
    assets,
    comparisons,
    datasets,
    deployments,
    jobs,
    keys,
    lists,
    models,
    session,
    start,
    training,
    using,
)
from gabp.web.pages import answer_unknown_path

SECTIONS = (
    start,
    session,
    lists,
    datasets,
    training,
    jobs,
    comparisons,
    models,
    deployments,
    keys,
    using,
    assets,
)


def mount(app: FastAPI) -> None:
    for section in SECTIONS:
        app.include_router(section.router, include_in_schema=False)
    app.add_exception_handler(404, answer_unknown_path)
