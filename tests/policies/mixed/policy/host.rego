package main

deny_host contains "the host's network is off limits" if {
	input.kind == "Pod"
	input.spec.hostNetwork
}

warn contains msg if {
	input.kind == "Pod"
	some container in input.spec.containers
	endswith(container.image, ":latest")
	msg := sprintf("%s has no fixed tag", [container.name])
}
