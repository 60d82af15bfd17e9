package lib.workloads

pod := input.spec.jobTemplate.spec.template.spec if input.kind == "CronJob"

pod := input.spec.template.spec if input.kind in {"Deployment", "Job"}

pod := input.spec if input.kind == "Pod"

containers contains container if {
	some list in ["containers", "initContainers"]
	some container in pod[list]
}

default name := "unnamed"

name := input.metadata.name

tag(image) := regex.find_all_string_submatch_n(`:([\w.-]+)$`, image, 1)[0][1]

message(text) := $"{name}: {text}"
