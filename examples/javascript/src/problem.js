// Failures that the user should read about. Any other exception is a bug, and traps.

export class Problem extends Error {
  /** @param {string} [attribute] The part of the configuration at fault. */
  constructor(summary, detail, attribute) {
    super(summary);
    this.detail = detail;
    this.attribute = attribute;
  }
}

/**
 * Runs `work`, and returns the Problem that it throws, if any, as diagnostics.
 * @returns {Promise<import("tfbox:provider/types@1.0.0").Diagnostic[]>}
 */
export async function diagnose(work) {
  try {
    await work();
    return [];
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    const { message: summary, detail, attribute: val } = error;
    return [{ severity: "error", summary, detail, path: val ? [{ tag: "attribute", val }] : [] }];
  }
}
