package main

test_labels if count(deny_labels) == 1 with input as parse_config("yaml", "kind: Pod")
