package main

import data.lib.workloads.message

required := {"team", "app"}

deny_labels contains message(sprintf("missing %v, has %v", [missing, given])) if {
	given := {key | input.metadata.labels[key]}
	missing := required - given
	count(missing) > 0
}

warn_secrets contains message(concat(".", [sprintf("%v", [step]) | some step in path])) if {
	[path, value] := walk(input)
	value.name == "TOKEN"
}

deny_namespace contains message("names no namespace") if not input.metadata.namespace

# conftest ignores each of these.
deny_flag := true

warn_numbers contains 1

deny_nothing contains ""

denied contains "not a rule of conftest"
