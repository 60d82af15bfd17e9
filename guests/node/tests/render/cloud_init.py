"""Reads a JSON list of user data, and prints what cloud-init makes of each on the machine `vm-7`."""

import json
import sys

from cloudinit import safeyaml, util
from cloudinit.config import cc_write_files, schema
from cloudinit.handlers import jinja_template

INSTANCE = {
    "ds": {"meta_data": {"local-hostname": "vm-7", "instance-id": "i-7", "local-ipv4": "192.0.2.7"}},
    "v1": {"local_hostname": "vm-7", "region": "north", "public_ssh_keys": ['a "b"', "c\\d"]},
}
SCHEMA = schema.get_schema()


def boot(data):
    if data.startswith("## template: jinja\n"):
        data = jinja_template.render_jinja_payload(data, "data", INSTANCE)
    assert data.startswith("#cloud-config\n") and "CI_MISSING" not in data, data
    config = safeyaml.load(data)
    schema.validate_cloudconfig_schema(config, SCHEMA, strict=True)
    config["files"] = {
        file["path"]: util.decode_binary(
            cc_write_files.extract_contents(
                file["content"], cc_write_files.canonicalize_extraction(file.get("encoding"))
            )
        )
        for file in config["write_files"]
    }
    return config


json.dump([boot(data) for data in json.load(sys.stdin)], sys.stdout)
