// The resource `objects_item`: one object in the API's /objects.

import { checkpoint, progress } from "tfbox:provider/host@1.0.0";

import { NotFound } from "./api.js";
import { UNKNOWN, encode } from "./cty.js";
import { Problem } from "./problem.js";

const VERSION = 1;
const ATTRIBUTES = {
  id: { type: "string", computed: true, description: "Given by the API." },
  name: { type: "string", required: true, description: "A change replaces the item." },
  colour: { type: "string", optional: true, description: "Changed in place." },
};
export const SCHEMA = { version: VERSION, block: { attributes: ATTRIBUTES } };

/** A state as the engine keeps it. Null means that there is no item. */
export function stored(state) {
  return { state: encode(state), private: new Uint8Array() };
}

export function validate({ name }) {
  if (name === "") throw new Problem("Invalid name", "An item's name can't be empty.", "name");
}

export function upgrade(version, state) {
  if (version > VERSION) {
    throw new Problem("The state is too new", `It has version ${version}. Upgrade the provider.`);
  }
  return stateOf(version === 0 ? { ...state, colour: state.color } : state);
}

/** Returns the planned state, and the attributes whose change needs a new item. */
export function plan(prior, proposed) {
  if (prior === null) return { planned: { ...proposed, id: UNKNOWN }, replace: [] };
  return { planned: proposed, replace: proposed.name === prior.name ? [] : ["name"] };
}

export async function create(api, planned) {
  const { id } = await api.call("POST", "/objects", contentOf(planned));
  const state = { ...planned, id };
  // The item exists now. If the wait is stopped, the engine keeps this state, as tainted.
  checkpoint(stored(state));
  return state;
}

export async function waitUntilReady(api, state) {
  while ((await api.call("GET", pathOf(state))).pending) {
    progress(`waiting for item ${state.id} to be ready`);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

export function read(api, state) {
  return api.call("GET", pathOf(state)).then(stateOf, nullIfGone);
}

export function update(api, planned) {
  return api.call("PUT", pathOf(planned), contentOf(planned));
}

export function remove(api, state) {
  return api.call("DELETE", pathOf(state)).catch(nullIfGone);
}

/** Enough for an import, since the engine reads the item next. */
export function fromId(id) {
  return stateOf({ id });
}

function nullIfGone(error) {
  if (error instanceof NotFound) return null;
  throw error;
}

function pathOf({ id }) {
  return `/objects/${encodeURIComponent(id)}`;
}

function contentOf({ name, colour }) {
  return { name, colour };
}

/** A state has every attribute of the schema, and no other. */
function stateOf(found) {
  return Object.fromEntries(Object.keys(ATTRIBUTES).map((name) => [name, found[name] ?? null]));
}
