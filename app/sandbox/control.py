"""The control API under /sandbox/: what a test does in Python, a person does with curl."""

from collections.abc import Mapping
from typing import Any

import msgspec

from app.sandbox.faults import Fault
from app.sandbox.messages import Refusal, Request, Response, json_response
from app.sandbox.service import Route, Service, Site

_BULKY = ("stock", "orders", "messages")


class Control(Service):
    def __init__(self, site: Site, services: Mapping[str, Service]) -> None:
        super().__init__(site)
        self._services = services
        self.routes = [
            Route("GET", "/(sandbox/?)?", self._overview),
            Route("GET", "/sandbox/(?P<name>[^/]+)/?", self._show),
            Route("POST", "/sandbox/(?P<name>[^/]+)/(?P<action>[^/]+)", self._do),
        ]

    def settle(self, request: Request, response: Response) -> None:
        response.body = msgspec.json.format(response.body) + b"\n"

    def _overview(self, request: Request) -> Any:
        overview = {}
        for name, service in self._services.items():
            with service.lock:
                overview[name] = {k: v for k, v in service.state().items() if k not in _BULKY}
        return overview

    def _show(self, request: Request) -> Any:
        service = self._named(request)
        with service.lock:
            return json_response(service.state() | {"actions": service.controls})

    def _do(self, request: Request) -> Any:
        """The body holds the arguments: an object by name, or an array in order."""
        from pydantic import ValidationError, validate_call

        service, action = self._named(request), request.parts["action"]
        if action not in service.controls:
            return self.error(
                404, f'No action "{action}"; there are: {", ".join(service.controls)}'
            )
        call = validate_call(getattr(service, action))
        try:
            given = msgspec.json.decode(request.body or b"{}", type=dict[str, Any] | list[Any])
            result = call(**given) if isinstance(given, dict) else call(*given)
        except ValidationError as error:
            faults = (f"{each['loc'][0]}: {each['msg']}" for each in error.errors() if each["loc"])
            return self.error(400, "; ".join(faults))
        except (ValueError, TypeError, msgspec.DecodeError) as error:
            return self.error(400, str(error))
        return {"result": "ok" if result is None or isinstance(result, Fault) else result}

    def _named(self, request: Request) -> Service:
        if (name := request.parts["name"]) not in self._services:
            known = ", ".join(self._services)
            raise Refusal(self.error(404, f'No service "{name}"; there are: {known}'))
        return self._services[name]
