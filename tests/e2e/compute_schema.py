"""Checks a request against the discovery document of Compute Engine's REST API."""

import json
import re
from functools import cache

from moto_cloud import CLOUD_TOOLS

JSON_TYPES = {"string": str, "boolean": bool, "integer": int, "array": list, "object": dict}


class BadRequestError(Exception):
    pass


def require(condition, complaint):
    if not condition:
        raise BadRequestError(complaint)


@cache
def discovery():
    pattern = "lib/*/site-packages/googleapiclient/discovery_cache/documents/compute.v1.json"
    return json.loads(next(CLOUD_TOOLS.glob(pattern)).read_text())


def check_request(verb, path, query, body):
    """Returns the method's name, such as `instances.insert`, and all of its parameters."""
    for resource in discovery()["resources"].values():
        for method in resource["methods"].values():
            shape = re.sub(r"\{\+?(\w+)\}", r"(?P<\1>[^/]+)", method["path"])
            found = method["httpMethod"] == verb and re.fullmatch(
                f"/{discovery()['servicePath']}{shape}", path
            )
            if found:
                parameters = {**query, **found.groupdict()}
                _check_call(method, parameters, body)
                return method["id"].removeprefix("compute."), parameters
    raise BadRequestError(f"no method is {verb} {path}")


def _check_call(method, parameters, body):
    for name, value in parameters.items():
        require(name in method["parameters"], f"unknown parameter {name}")
        pattern = method["parameters"][name].get("pattern", ".*")
        require(re.fullmatch(pattern, value), f"{name} does not match {pattern}")
    require(("request" in method) == (body is not None), "a body is missing, or out of place")
    if body is not None:
        _check_value(body, method["request"], "body", method["id"])


def _check_value(value, schema, where, method):
    schema = discovery()["schemas"][schema["$ref"]] if "$ref" in schema else schema
    require(type(value) is JSON_TYPES[schema["type"]], f"{where} is no {schema['type']}")
    require(value in schema.get("enum", [value]), f"{where} may not be {value}")
    pattern = r"-?\d+" if schema.get("format") == "int64" else schema.get("pattern")
    require(not pattern or re.fullmatch(pattern, value), f"{where} does not match {pattern}")
    if isinstance(value, list):
        for item in value:
            _check_value(item, schema["items"], f"{where}[]", method)
    elif isinstance(value, dict):
        properties = schema.get("properties", {})
        for name, member in value.items():
            kind = properties.get(name, schema.get("additionalProperties"))
            require(kind, f"{where} has no field {name}")
            is_output = kind.get("readOnly") or "[Output Only]" in kind.get("description", "")
            require(not is_output, f"{where}.{name} is only for replies")
            _check_value(member, kind, f"{where}.{name}", method)
        for name, kind in properties.items():
            is_required = method in kind.get("annotations", {}).get("required", [])
            require(name in value or not is_required, f"{where} lacks {name}")
