// Connects a rule to the `admission` world: JSON in and out, facts, and exceptions.

import type * as world from "plimsoll:module/admitter@1.0.0";

import { explainRefusals } from "./sandbox.ts";

export type Json = Record<string, unknown>;

/** An AdmissionRequest for an object of type `T`. */
export interface Request<T> extends Json {
  operation: "CREATE" | "UPDATE" | "DELETE" | "CONNECT";
  namespace?: string;
  object?: T | null;
  oldObject?: T | null;
}

export interface Violation extends Json {
  policy: string;
  action: "deny" | "warn" | "audit";
  message: string;
}

export interface Answer extends Json {
  allowed: boolean;
  violations?: Violation[];
}

export interface Rule<T> {
  /** Reads the source and its settings, and returns the module's description. */
  describe(files: world.File[], settings: Json): Json;
  /** Returns the answer to an AdmissionRequest. */
  review(request: Request<T>, facts: Facts, phase: world.Phase, options: Json): Answer;
}

/** The replies to the queries of earlier rounds. */
export class Facts {
  /** The queries that have no reply yet. */
  readonly missing: string[] = [];
  readonly #known: Map<string, string | undefined>;

  constructor(known: world.Fact[]) {
    this.#known = new Map(known.map((fact) => [fact.query, fact.value]));
  }

  /** The reply to `query`, or `undefined` if the thing is absent. */
  get<T>(query: Json): T | undefined {
    return this.getAll<T>([query])[0];
  }

  /** The replies to `queries`, which take one round together. */
  getAll<T>(queries: Json[]): (T | undefined)[] {
    const texts = queries.map((query) => JSON.stringify(query));
    this.missing.push(...texts.filter((text) => !this.#known.has(text)));
    if (this.missing.length > 0) {
      throw new Error("the call needs facts");
    }
    return texts.map((text) => JSON.parse(this.#known.get(text) ?? "null") ?? undefined);
  }
}

/** The exports for `rule`. An exception that left one would be a trap with no message. */
export function guest<T>(rule: Rule<T>): typeof world {
  return {
    load(files, settings) {
      explainRefusals();
      try {
        return JSON.stringify(rule.describe(files, JSON.parse(settings)));
      } catch (error) {
        throw [diagnose(error)];
      }
    },

    admit(request, phase, options, known) {
      const facts = new Facts(known);
      let outcome: world.Outcome;
      try {
        const answer = rule.review(JSON.parse(request), facts, phase, JSON.parse(options));
        outcome = { tag: "answer", val: JSON.stringify(answer) };
      } catch (error) {
        outcome = { tag: "error", val: [diagnose(error)] };
      }
      // A rule that caught the exception of a missing fact must not get to answer without it.
      return facts.missing.length > 0 ? { tag: "need", val: facts.missing } : outcome;
    },
  };
}

/** The exception, and the functions that it came from. Line numbers would be the bundle's. */
function diagnose(error: unknown): world.Diagnostic {
  if (!(error instanceof Error)) {
    return { message: typeof error === "string" ? error : `a thrown ${typeof error}` };
  }
  const names = (error.stack ?? "").split("\n").map((frame) => frame.split("@")[0] ?? "");
  const own = names.filter((name) => /^\w+$/.test(name) && name !== "admit" && name !== "load");
  const place = own.length > 0 ? ` (in ${own.slice(0, 5).join(", from ")})` : "";
  return { message: `${String(error)}${place}` };
}
