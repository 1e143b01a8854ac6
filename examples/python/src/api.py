"""The provider's configuration, and the client that it makes."""

import json
import re
from dataclasses import dataclass
from typing import Any

import transport
from cty import UNKNOWN, Attributes, Unknown
from problem import Problem

SCHEMA = {
    "block": {
        "attributes": {
            "url": {"type": "string", "required": True, "description": "The API's address."},
            "token": {
                "type": "string",
                "optional": True,
                "sensitive": True,
                "description": "Sent as a bearer token.",
            },
        }
    }
}


class NotFound(Problem):
    """The API answered 404."""


def validate(config: Attributes) -> None:
    url = config["url"]
    if isinstance(url, str) and not re.match(r"https?://[^/]", url):
        raise Problem("Invalid URL", f'"{url}" must start with http:// or https://.', "url")


@dataclass
class Api:
    url: str | Unknown
    token: str | Unknown | None

    def call(self, method: str, path: str, content: Attributes | None = None) -> Any:
        """Sends JSON, and returns the JSON of a successful reply."""
        if self.url is UNKNOWN or self.token is UNKNOWN:
            raise Problem(
                "The provider's configuration isn't known yet",
                "Apply what `url` and `token` depend on first, with -target.",
            )
        headers = {"content-type": "application/json"}
        if self.token:
            headers["authorization"] = f"Bearer {self.token}"
        body = b"" if content is None else json.dumps(content).encode()

        status, reply = transport.send(method, self.url.rstrip("/") + path, headers, body)
        text = reply.decode(errors="replace")
        detail = f"{method} {path} answered {status}: {text[:500]}"
        if not 200 <= status < 300:
            raise (NotFound if status == 404 else Problem)("The API refused the request", detail)
        try:
            return None if status == 204 else json.loads(text)
        except ValueError:
            raise Problem("The API's reply is not JSON", detail) from None
