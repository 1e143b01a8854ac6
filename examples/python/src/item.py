"""The resource `objects_item`: one object in the API's /objects."""

import contextlib
import time
from typing import Any
from urllib.parse import quote

from wit_world.imports import host
from wit_world.imports.tfbox_provider_types import Object

import cty
from api import Api, NotFound
from cty import UNKNOWN, Attributes
from problem import Problem

VERSION = 1
ATTRIBUTES = {
    "id": {"type": "string", "computed": True, "description": "Given by the API."},
    "name": {"type": "string", "required": True, "description": "A change replaces the item."},
    "colour": {"type": "string", "optional": True, "description": "Changed in place."},
}
SCHEMA = {"version": VERSION, "block": {"attributes": ATTRIBUTES}}


def stored(state: Attributes | None) -> Object:
    """A state as the engine keeps it. None means that there is no item."""
    return Object(cty.encode(state), private=b"", identity=None)


def validate(config: Attributes) -> None:
    if config["name"] == "":
        raise Problem("Invalid name", "An item's name can't be empty.", "name")


def upgrade(version: int, state: Attributes) -> Attributes:
    if version > VERSION:
        raise Problem("The state is too new", f"It has version {version}. Upgrade the provider.")
    if version == 0:
        state = {**state, "colour": state.get("color")}
    return _state(state)


def plan(prior: Attributes | None, proposed: Attributes) -> tuple[Attributes, list[str]]:
    """Returns the planned state, and the attributes whose change needs a new item."""
    if prior is None:
        return {**proposed, "id": UNKNOWN}, []
    return proposed, [] if proposed["name"] == prior["name"] else ["name"]


def create(api: Api, planned: Attributes) -> Attributes:
    state = {**planned, "id": api.call("POST", "/objects", _content(planned))["id"]}
    # The item exists now. If the wait is interrupted, the engine saves this state as tainted.
    host.checkpoint(stored(state))
    return state


def wait_until_ready(api: Api, state: Attributes) -> None:
    while api.call("GET", _path(state)).get("pending"):
        host.progress(f"waiting for item {state['id']} to be ready")
        time.sleep(1)


def read(api: Api, state: Attributes) -> Attributes | None:
    try:
        return _state(api.call("GET", _path(state)))
    except NotFound:
        return None


def update(api: Api, planned: Attributes) -> None:
    api.call("PUT", _path(planned), _content(planned))


def delete(api: Api, state: Attributes) -> None:
    with contextlib.suppress(NotFound):
        api.call("DELETE", _path(state))


def from_id(item_id: str) -> Attributes:
    """Enough for an import, since the engine reads the item next."""
    return _state({"id": item_id})


def _path(state: Attributes) -> str:
    return f"/objects/{quote(state['id'], safe='')}"


def _content(state: Attributes) -> Attributes:
    return {"name": state["name"], "colour": state["colour"]}


def _state(found: dict[str, Any]) -> Attributes:
    # A state has every attribute of the schema, and no other.
    return {name: found.get(name) for name in ATTRIBUTES}
