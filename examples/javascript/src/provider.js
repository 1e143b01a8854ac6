// The exports of `tfbox:provider/provider`. The JavaScript engine waits for a returned promise.

import * as api from "./api.js";
import { decode, encode } from "./cty.js";
import * as item from "./item.js";
import { Problem, diagnose } from "./problem.js";

/** @type {api.Api} */
let client;

/**
 * @typedef {typeof import("tfbox:provider/provider@1.0.0")} Contract
 * @type {{ [Name in keyof Contract]: (...request: Parameters<Contract[Name]>) =>
 *   ReturnType<Contract[Name]> | Promise<ReturnType<Contract[Name]>> }}
 */
export const provider = {
  manifest() {
    return JSON.stringify({ name: "objects", version: "0.1.0" });
  },

  schema() {
    const resources = { objects_item: item.SCHEMA };
    return JSON.stringify({ provider: api.SCHEMA, resource_schemas: resources });
  },

  validate({ subject, config }) {
    const check = subject.tag === "provider" ? api.validate : item.validate;
    return diagnose(() => check(decode(config)));
  },

  configure({ config }) {
    client = new api.Api(decode(config));
    return [];
  },

  async upgradeState({ version, stored }) {
    let state = null;
    const diagnostics = await diagnose(() => {
      if (stored.tag !== "json") {
        throw new Problem("The state is too old", "It was written before Terraform 0.12.");
      }
      state = item.upgrade(Number(version), JSON.parse(stored.val));
    });
    return { upgraded: encode(state), diagnostics };
  },

  async read({ current }) {
    let state = decode(current.state);
    const diagnostics = await diagnose(async () => {
      state = await item.read(client, state);
    });
    return { new: item.stored(state), diagnostics };
  },

  plan({ prior, proposed }) {
    const { planned, replace } = item.plan(decode(prior.state), decode(proposed));
    return {
      planned: item.stored(planned),
      requiresReplace: replace.map((val) => [{ tag: "attribute", val }]),
      legacyTypeSystem: false,
      diagnostics: [],
    };
  },

  async apply(request) {
    // `state` is always what exists, because the engine keeps it after an error too.
    let state = decode(request.prior);
    const planned = decode(request.planned.state);
    const diagnostics = await diagnose(async () => {
      if (planned === null) {
        await item.remove(client, state);
        state = null;
      } else if (state === null) {
        state = await item.create(client, planned);
        await item.waitUntilReady(client, state);
      } else {
        await item.update(client, planned);
        state = planned;
      }
    });
    return { new: item.stored(state), legacyTypeSystem: false, diagnostics };
  },

  importState({ typeName, id }) {
    return { imported: [{ typeName, object: item.stored(item.fromId(id)) }], diagnostics: [] };
  },

  async readData({ typeName }) {
    const diagnostics = await diagnose(() => {
      throw new Problem("No such data source", `This provider has no ${typeName}.`);
    });
    return { state: encode(null), diagnostics };
  },
};
