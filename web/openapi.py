"""Prints the gateway's OpenAPI document, from which the pages' types are generated."""

import json
import re
from unittest.mock import MagicMock

from lungscreen_services.gateway.app import create_app


def schemas_in(part: object, schemas: dict, found: set[str]) -> set[str]:
    """The names of the schemas that a part of the document refers to, however indirectly."""
    for name in set(re.findall(r'"#/components/schemas/([^"]+)"', json.dumps(part))) - found:
        found.add(name)
        schemas_in(schemas[name], schemas, found)
    return found


document = create_app(MagicMock()).openapi()
schemas = document["components"]["schemas"]
bodies = [operation.get("requestBody") for path in document["paths"].values() for operation in path.values()]
# An answer has every field, also those with a default. Only a request may leave some out.
for name in schemas.keys() - schemas_in(bodies, schemas, set()):
    if "properties" in schemas[name]:
        schemas[name]["required"] = list(schemas[name]["properties"])
print(json.dumps(document))
