// Denies an Ingress that claims a host which another namespace already serves.

import { type Violation, guest } from "./guest.ts";

const POLICY = "unique-hosts";
const INGRESSES = { apiVersion: "networking.k8s.io/v1", kind: "Ingress" };

// Only what the rule reads is declared.
interface Ingress {
  metadata: { namespace: string; name: string };
  spec?: { rules?: { host?: string }[] };
}

function hosts(ingress: Ingress | null | undefined): string[] {
  return ingress?.spec?.rules?.flatMap((rule) => rule.host || []) ?? [];
}

let sharedHosts: unknown[] = [];

// jco looks for an export with the name of the world's interface.
export const admitter = guest<Ingress>({
  describe(_files, settings) {
    const shared = settings["sharedHosts"];
    if (!Array.isArray(shared) || !shared.every((host) => typeof host === "string")) {
      throw new TypeError("`sharedHosts` must be a list of names");
    }
    sharedHosts = shared;
    const rule = {
      operations: ["CREATE", "UPDATE"],
      apiGroups: ["networking.k8s.io"],
      apiVersions: ["v1"],
      resources: ["ingresses"],
    };
    return {
      routes: [{ rules: [rule], policies: [POLICY] }],
      facts: [{ type: "objects", ...INGRESSES }],
    };
  },

  review({ namespace, object, oldObject }, facts) {
    // Allow an update that adds no host, so that an existing conflict does not block a fix.
    const known = new Set([...hosts(oldObject), ...sharedHosts]);
    const claimed = [...new Set(hosts(object))].filter((host) => !known.has(host)).toSorted();
    if (claimed.length === 0) {
      return { allowed: true };
    }

    // The first time, this ends the call. The host fetches the list and calls again.
    const ingresses = facts.get<Ingress[]>({ type: "list", ...INGRESSES }) ?? [];
    const others = ingresses.filter((it) => it.metadata.namespace !== namespace);
    const violations: Violation[] = [];
    for (const host of claimed) {
      const owner = others.find((it) => hosts(it).includes(host))?.metadata;
      if (owner) {
        const message = `\`${host}\` belongs to \`${owner.namespace}/${owner.name}\``;
        violations.push({ policy: POLICY, action: "deny", message });
      }
    }
    return { allowed: violations.length === 0, violations };
  },
});
