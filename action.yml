name: Plimsoll check
description: Checks Kubernetes manifests as the API server and admission modules would, and annotates the lines that break a rule
inputs:
  modules:
    description: The modules, one on each line. Without any, those of `.plimsoll.yaml`, or else none.
    default: ""
  paths:
    description: Files and folders of manifests, one on each line. Without any, those of `.plimsoll.yaml`.
    default: ""
  arguments:
    description: Further arguments of `plimsoll check`, one on each line
    default: ""
  archive:
    description: The URL or the path of a release archive. Without one, `plimsoll` must be on the PATH.
    default: ""
  sha256:
    description: The archive's SHA-256, which it must have
    default: ""
runs:
  using: composite
  steps:
    # Inputs pass through the environment, so that none is read as shell.
    - shell: bash
      run: '"$GITHUB_ACTION_PATH/deploy/action/run"'
      env:
        INPUT_MODULES: ${{ inputs.modules }}
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_SHA256: ${{ inputs.sha256 }}
