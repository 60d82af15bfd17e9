// The example's guest, which also runs an object's annotation `code` and warns of its value.

import type * as world from "plimsoll:module/admitter@1.0.0";

import { admitter as example } from "./example.ts";
import { guest } from "./guest.ts";

declare const fetch: unknown;

const scope = {
  // The functions that the example replaces, as a guest without its help has them.
  rawNow: Date.now,
  rawFetch: fetch,
  // The build rewrites this literal, which the engine does not understand.
  isWord: (text: string) => /^\p{L}+$/u.test(text),
};

const probe = guest<{ metadata: { annotations: { code: string } } }>({
  describe: () => ({}),
  review(request, facts) {
    const code = request.object?.metadata.annotations.code ?? "";
    const run = new Function("request", "facts", ...Object.keys(scope), code);
    const message = String(run(request, facts, ...Object.values(scope)));
    return { allowed: true, violations: [{ policy: "unique-hosts", action: "warn", message }] };
  },
});

export const admitter: typeof world = {
  load(files, settings) {
    const description = JSON.parse(example.load(files, settings));
    description.routes[0].rules[0].apiGroups.push("");
    description.routes[0].rules[0].resources.push("configmaps", "secrets");
    return JSON.stringify(description);
  },
  admit(request, ...rest) {
    return (JSON.parse(request).kind.kind === "Ingress" ? example : probe).admit(request, ...rest);
  },
};
