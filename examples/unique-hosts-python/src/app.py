"""Denies an Ingress that claims a host which another namespace already serves."""

from wit_world.exports.admitter import Phase
from wit_world.imports.types import File

from guest import Facts, Guest, Json

POLICY = "unique-hosts"
INGRESSES = {"apiVersion": "networking.k8s.io/v1", "kind": "Ingress"}


def hosts(ingress: Json | None) -> set[str]:
    rules = ((ingress or {}).get("spec") or {}).get("rules") or []
    return {rule["host"] for rule in rules if rule.get("host")}


# componentize-py looks for a class with the name of the world's interface.
class Admitter(Guest):
    # Each export is called on a new object, so what `describe` keeps belongs to the class.
    shared_hosts: frozenset[str] = frozenset()

    def describe(self, files: list[File], settings: Json) -> Json:
        shared = settings.get("sharedHosts")
        if not isinstance(shared, list) or not all(isinstance(host, str) for host in shared):
            raise ValueError("`sharedHosts` must be a list of names")
        Admitter.shared_hosts = frozenset(shared)
        rule = {
            "operations": ["CREATE", "UPDATE"],
            "apiGroups": ["networking.k8s.io"],
            "apiVersions": ["v1"],
            "resources": ["ingresses"],
        }
        return {
            "routes": [{"rules": [rule], "policies": [POLICY]}],
            "facts": [{"type": "objects", **INGRESSES}],
        }

    def review(self, request: Json, phase: Phase, options: Json, facts: Facts) -> Json:
        # Allow an update that adds no host, so that an existing conflict does not block a fix.
        claimed = hosts(request["object"]) - hosts(request.get("oldObject")) - self.shared_hosts
        if not claimed:
            return {"allowed": True}

        # The first time, this ends the call. The host fetches the list and calls again.
        ingresses = facts.get({"type": "list", **INGRESSES}) or []
        others = [it for it in ingresses if it["metadata"]["namespace"] != request["namespace"]]
        violations = []
        # A set's order differs from one build of the guest to the next.
        for host in sorted(claimed):
            if owner := next((it["metadata"] for it in others if host in hosts(it)), None):
                message = f"`{host}` belongs to `{owner['namespace']}/{owner['name']}`"
                violations.append({"policy": POLICY, "action": "deny", "message": message})
        return {"allowed": not violations, "violations": violations}
