// Turns the usual ways to reach outside the sandbox into exceptions that say what happened.
//
// This is not what seals a guest. Without it, `Date` gives the time of the build, `crypto` gives the
// same bytes in every call, and the rest are traps with no message.

declare const performance: object;
declare const crypto: object;

function refusal(message: string): () => never {
  return () => {
    throw new Error(message);
  };
}

const noClock = refusal("a guest has no clock; ask for the time as a fact");
const noRandomness = refusal("a guest has no randomness");
const noNetwork = refusal("a guest has no network; ask for a fact");

/** Call this in `load`. The top level of a file runs during the build, where these still work. */
export function explainRefusals(): void {
  Date.now = noClock;
  globalThis.Date = new Proxy(Date, {
    apply: noClock,
    construct: (date, parts, target) =>
      parts.length > 0 ? Reflect.construct(date, parts, target) : noClock(),
  });
  Object.assign(performance, { now: noClock });
  Object.assign(crypto, { getRandomValues: noRandomness, randomUUID: noRandomness });
  Object.assign(globalThis, { setTimeout: noClock, setInterval: noClock, fetch: noNetwork });
}
