// The provider's configuration, and the client that it makes.

import { UNKNOWN } from "./cty.js";
import { Problem } from "./problem.js";

export const SCHEMA = {
  block: {
    attributes: {
      url: { type: "string", required: true, description: "The API's address." },
      token: {
        type: "string",
        optional: true,
        sensitive: true,
        description: "Sent as a bearer token.",
      },
    },
  },
};

/** The API answered 404. */
export class NotFound extends Problem {}

export function validate({ url }) {
  if (typeof url === "string" && !/^https?:\/\/[^/]/.test(url)) {
    throw new Problem("Invalid URL", `"${url}" must start with http:// or https://.`, "url");
  }
}

export class Api {
  constructor({ url, token }) {
    this.url = url;
    this.token = token;
  }

  /** Sends JSON, and returns the JSON of a successful reply. */
  async call(method, path, content) {
    if ([this.url, this.token].includes(UNKNOWN)) {
      throw new Problem(
        "The provider's configuration isn't known yet",
        "Apply what `url` and `token` depend on first, with -target.",
      );
    }
    const headers = { "content-type": "application/json" };
    if (this.token) headers.authorization = `Bearer ${this.token}`;
    const url = this.url.replace(/\/+$/, "") + path;

    const { status, text } = await send(url, { method, headers, body: JSON.stringify(content) });
    const detail = `${method} ${path} answered ${status}: ${text.slice(0, 500)}`;
    if (status < 200 || status >= 300) {
      throw new (status === 404 ? NotFound : Problem)("The API refused the request", detail);
    }
    try {
      return status === 204 ? null : JSON.parse(text);
    } catch {
      throw new Problem("The API's reply is not JSON", detail);
    }
  }
}

/** Deadlines, retries and Ctrl-C are the host's job. */
async function send(url, request) {
  try {
    const response = await fetch(url, request);
    return { status: response.status, text: await response.text() };
  } catch (error) {
    throw new Problem("The request failed", `${request.method} ${url}: ${error}`);
  }
}
