"""For every route: the least role that may call it, and where its work runs. One that is not here is closed
to all but an admin.
"""

import re
from typing import Literal, NamedTuple

from gabp.store.schema import Role

# Work on a whole file or table runs in a helper process. Each lane waits only for its own kind.
Lane = Literal["uploads", "batches", "tables", "long"]
SIGN_IN_PATH = "/sign-in"


class Rule(NamedTuple):
    role: Role | None  # None for what is open to anyone
    lane: Lane | None = None
    light: bool = False  # a small request is tried in the server's own process first


_MODEL, _RUN = "(models|deployments)/*", "(jobs|comparisons)/*"
_LISTS = "(datasets|jobs|comparisons|models|deployments)"
_V2_MODEL = "/v2/models/*(/versions/*)?"
# Patterns of a method and a path, in which * is one step. The first that matches holds.
_LISTED = {
    Rule("predict", "batches", light=True): [
        f"POST /v1/{_MODEL}/(predict|forecast)",
        f"POST {_V2_MODEL}/infer",
    ],
    Rule(None): [
        "GET /(healthz|readyz|docs|docs/oauth2-redirect|openapi.json|v2/health/(live|ready))",
        "GET /static/*/*",
        "GET /static-offline-docs/*",
        f"(GET|POST) {SIGN_IN_PATH}",
        "POST /sign-out",
    ],
    Rule("predict"): ["GET /v2", f"GET {_V2_MODEL}(/ready)?"],
    Rule("read", "tables"): [
        "GET /v1/(datasets/*/file|jobs/*/rows|models/*/export)",
        f"GET /v1/{_RUN}/figures",
        "GET /(jobs/*|datasets/*/(train|compare))",
    ],
    Rule("read", "long"): [
        f"GET /v1/{_RUN}/(figures/*|figures.zip|report)",
        f"POST /v1/{_MODEL}/explain",
        f"POST (/v1)?/{_MODEL}/optimize",
        "POST /v1/datasets/*/suggest",
        "(GET|POST) /datasets/*/suggest",
    ],
    Rule("read", "batches"): [
        f"POST /v1/{_MODEL}/evaluate",
        f"POST /{_MODEL}/(predict|batch|forecast|evaluate)",
    ],
    Rule("read"): [
        "GET /(metrics)?",
        f"GET (/v1)?/{_LISTS}(/*)?",
        "GET /v1/(methods|examples|jobs/*/(generations|epochs|events)|deployments/*/health)",
    ],
    Rule("write", "uploads"): [
        "POST /(v1/datasets|v1/models|models)?",
        "POST /v1/datasets/*/reread",
        "POST /datasets/*",
    ],
    Rule("write", "batches"): ["POST (/v1)?/deployments/*/actuals"],
    Rule("write", "tables"): [
        "POST /v1/(jobs|comparisons|examples/*/run)",
        "POST /(examples/*|datasets/*/(train|compare))",
        "POST (/v1)?/deployments/*/retrain",
    ],
    Rule("write"): [
        f"DELETE /v1/{_LISTS}/*",
        "PATCH /v1/(datasets|jobs|models)/*",
        "PUT /v1/deployments/*",
        f"POST (/v1)?/({_RUN}/cancel|deployments/*/rollback)",
        f"POST /({_LISTS}/*/delete|delete/{_LISTS}|(datasets|jobs|models)/*/rename|models/*/deploy)",
    ],
    Rule("admin"): ["(GET|POST) (/v1)?/keys", "DELETE /v1/keys/*", "POST /keys/*/delete"],
}
_PATTERNS = [
    (re.compile("|".join(own).replace(".", r"\.").replace("*", "[^/]+")), rule)
    for rule, own in _LISTED.items()
]


def listed_rule(method: str, path: str) -> Rule | None:
    request = f"{'GET' if method == 'HEAD' else method} {path}"
    return next((rule for pattern, rule in _PATTERNS if pattern.fullmatch(request)), None)
