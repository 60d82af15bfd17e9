# Everything that building, testing, the manual and the demo need. `./dev` installs it.
name: plimsoll
channels:
  - conda-forge
  - nodefaults
dependencies:
  - rust=1.96.0
  - rust-std-wasm32-unknown-unknown=1.96.0
  - etcd=3.4.16
  - kubernetes-server=1.34.3
  - kubernetes-client=1.34.3
  - kubernetes-helm=4.2.0
  - cosign=3.0.4
  - crane=0.21.6
  - oras=1.2.3
  - kustomize=5.8.1
  - opa=1.17.0
  - conftest=0.68.0
  - pre-commit=4.7.0
  - cargo-deny=0.19.0
  - shellcheck=0.11.0
  - mdbook=0.5.2
  # For cloud-init's schema check. conda-forge has no cloud-init, so `./dev` unpacks Debian's.
  - python=3.11
  - configobj
  - jinja2
  - jsonpatch
  - jsonschema
  - pyyaml
  - requests
