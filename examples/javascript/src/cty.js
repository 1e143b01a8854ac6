// Values in cty's MessagePack encoding, for a schema of strings.

import * as msgpack from "@msgpack/msgpack";

/** A value that only the apply will tell. */
export const UNKNOWN = Symbol("unknown");

// Every extension means unknown. Some carry hints about the value, which may be dropped.
const extensionCodec = {
  decode: () => UNKNOWN,
  tryToEncode: (value) => (value === UNKNOWN ? new msgpack.ExtData(0, Uint8Array.of(0)) : null),
};

/** @returns {any} */
export function decode(bytes) {
  return msgpack.decode(bytes, { extensionCodec });
}

export function encode(value) {
  // The library returns a view of a larger buffer.
  return msgpack.encode(value, { extensionCodec }).slice();
}
