"""The example's guest, which also runs an object's annotation `code` and warns of its `result`."""

import os
import time
from typing import Any

from wit_world.exports.admitter import Phase
from wit_world.imports.types import File

import example
from guest import Facts, Json

MODULES = """base64 collections copy csv dataclasses datetime decimal enum fnmatch gc hmac ipaddress
    json logging os pathlib random re secrets socket sys time tomllib typing urllib.parse uuid
    warnings"""
SCOPE: dict[str, Any] = {name.split(".")[0]: __import__(name) for name in MODULES.split()}
# The functions that the example replaces, as a guest without its help has them.
SCOPE |= {"raw_time": time.time, "raw_urandom": os.urandom, "raw_open": open}


class Admitter(example.Admitter):
    def describe(self, files: list[File], settings: Json) -> Json:
        description = super().describe(files, settings)
        rule = description["routes"][0]["rules"][0]
        rule["apiGroups"].append("")
        rule["resources"] += ["configmaps", "secrets"]
        return description

    def review(self, request: Json, phase: Phase, options: Json, facts: Facts) -> Json:
        if request["object"]["kind"] == "Ingress":
            return super().review(request, phase, options, facts)
        SCOPE.update(request=request, facts=facts)
        exec(request["object"]["metadata"]["annotations"]["code"], SCOPE)  # noqa: S102
        violation = {"policy": example.POLICY, "action": "warn", "message": str(SCOPE["result"])}
        return {"allowed": True, "violations": [violation]}
