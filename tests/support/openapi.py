"""Checks what passed between a channel and its sandbox against the marketplace's OpenAPI."""

import json
import re
from contextlib import suppress

import pytest
from jsonschema import Draft4Validator

from tests.support.samples import SHARED


class Contract:
    def __init__(self, kind):
        path = SHARED / "contracts" / f"{kind.replace('_', '-')}.openapi.json"
        if not path.exists():
            pytest.skip(f"the marketplace's OpenAPI extract is not at {path}")
        self._spec = json.loads(path.read_text(encoding="utf-8"), object_hook=_allow_null)

    def faults(self, request, response):
        """Everything in one exchange that the contract does not allow, or does not know."""
        operation = self._operation(request)
        parameters = [self._resolve(each) for each in operation.get("parameters", [])]
        query = [each for each in parameters if each["in"] == "query"]
        schema = {
            "properties": {each["name"]: each["schema"] for each in query},
            "required": [each["name"] for each in query if each.get("required")],
        }
        yield from self._check(_typed(request.query, schema["properties"]), schema)
        for each in parameters:
            if each["in"] == "header" and each["name"] not in request.headers:
                yield f"no header {each['name']}"
        yield from self._check_body(request.body, operation.get("requestBody", {}))
        responses = operation["responses"]
        described = responses.get(str(response.status)) or responses["default"]
        yield from self._check_body(response.body, described)

    def _operation(self, request):
        for path, operations in self._spec["paths"].items():
            if re.fullmatch(re.sub(r"\{\w+\}", r"\\d+", path), request.path):
                return operations[request.method.lower()]
        raise AssertionError(f"{request.path} is not in the contract")

    def _check_body(self, body, described):
        described = self._resolve(described)
        schemas = [each["schema"] for each in described.get("content", {}).values() if each]
        if body and schemas:
            yield from self._check(json.loads(body), schemas[0])
        elif body or described.get("required"):
            yield "a body where none belongs, or none where one does"

    def _check(self, value, schema):
        validator = Draft4Validator({**schema, "components": self._spec["components"]})
        yield from (f"{each.json_path}: {each.message}" for each in validator.iter_errors(value))
        yield from self._unknown_fields(value, [schema], "$")

    def _unknown_fields(self, value, schemas, path):
        """OpenAPI lets these pass, and with them every misspelling."""
        parts = [part for schema in schemas for part in self._parts(schema)]
        if isinstance(value, list):
            for item in value:
                inner = [part["items"] for part in parts if "items" in part]
                yield from self._unknown_fields(item, inner, f"{path}[]")
        elif isinstance(value, dict):
            for name, item in value.items():
                inner = [p["properties"][name] for p in parts if name in p.get("properties", {})]
                if not inner:
                    yield f"{path}.{name} is not in the contract"
                yield from self._unknown_fields(item, inner, f"{path}.{name}")

    def _parts(self, schema):
        yield (schema := self._resolve(schema))
        for combination in ("allOf", "anyOf", "oneOf"):
            for part in schema.get(combination, []):
                yield from self._parts(part)

    def _resolve(self, node):
        while "$ref" in node:
            steps, node = node["$ref"].split("/")[1:], self._spec
            for step in steps:
                node = node[step]
        return node


def _allow_null(node):
    if node.get("nullable") is True and isinstance(node.get("type"), str):
        node["type"] = [node["type"], "null"]
    return node


def _typed(query, schemas):
    typed = dict(query)
    for name, text in query.items():
        if schemas.get(name, {}).get("type") != "string":
            with suppress(ValueError):
                typed[name] = int(text)
    return typed
