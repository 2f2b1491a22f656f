from pydantic import Field

from gabp.services.schemas.common import Name, Resource, example
from gabp.spec.base import Settings
from gabp.store.schema import Role


class KeyRequest(Settings):
    model_config = example(name="plant controller", role="predict")

    name: Name
    role: Role = Field(description="Each role may also do what those before it may.")


class Key(Resource):
    name: str
    role: Role


class NewKey(Key):
    key: str = Field(description="It is shown this once.")
