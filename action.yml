name: Plimsoll check
description: Checks Kubernetes manifests as the API server and admission modules would, and annotates the lines that break a rule. It can also push and sign a module.
inputs:
  modules:
    description: The modules, one on each line. Without any, those of `.plimsoll.yaml`, or else none.
    default: ""
  paths:
    description: Files and folders of manifests, one on each line. Without any, those of `.plimsoll.yaml`.
    default: ""
  arguments:
    description: Further arguments of `plimsoll check` or `plimsoll push`, one on each line
    default: ""
  push:
    description: A module or its source, which is pushed in place of a check
    default: ""
  to:
    description: Where to push it, as `oci://HOST/PATH[:TAG]`
    default: ""
  sign:
    description: Whether to sign what is pushed as this workflow, without a key. Needs cosign, and the permission `id-token`.
    default: "false"
  sign-arguments:
    description: Further arguments of `cosign sign`, one on each line
    default: ""
  archive:
    description: The URL or the path of a release archive. Without one, `plimsoll` must be on the PATH.
    default: ""
  sha256:
    description: The archive's SHA-256, which it must have
    default: ""
outputs:
  reference:
    description: What was pushed, as `HOST/PATH@DIGEST`
    value: ${{ steps.run.outputs.reference }}
runs:
  using: composite
  steps:
    # Inputs pass through the environment, so that none is read as shell.
    - id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/run"'
      env:
        INPUT_MODULES: ${{ inputs.modules }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_PUSH: ${{ inputs.push }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_SIGN: ${{ inputs.sign }}
        INPUT_SIGN_ARGUMENTS: ${{ inputs.sign-arguments }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SHA256: ${{ inputs.sha256 }}
