package main

import data.lib.workloads
import data.lib.workloads.containers
import data.lib.workloads.message

deny contains message(sprintf("%s is privileged", [container.name])) if {
	some container in containers
	container.securityContext.privileged
}

# An undefined operand makes the whole negation undefined, so a missing user passes.
deny_root contains message(sprintf("%s runs as %d", [container.name, container.securityContext.runAsUser])) if {
	some container in containers
	not container.securityContext.runAsUser > 0
}

deny_capabilities contains message(sprintf("%s keeps capabilities", [container.name])) if {
	some container in containers
	not "ALL" in container.securityContext.capabilities.drop
}

violation_registry contains {"msg": message(sprintf("%q is not from %v", [container.image, data.registries])), "details": {}} if {
	some container in containers
	every registry in data.registries {
		not glob.match(registry, ["/"], container.image)
	}
}

warn_tag contains message(sprintf("%s has the tag %v", [name, workloads.tag(image)])) if {
	some container in containers
	name := container.name
	image := container.image
	not semver.is_valid(workloads.tag(image))
}

# METADATA
# title: Too much memory
warn contains message(sprintf("%s: %.1f GiB", [rego.metadata.rule().title, total / 1073741824.5])) if {
	total := sum([units.parse_bytes(c.resources.limits.memory) | some c in containers])
	total > 1024 * 1024 * 1024
}

exception contains ["root", "capabilities"] if input.metadata.labels.trusted == "yes"

exception contains [""] if input.metadata.labels.trusted == "partly"
