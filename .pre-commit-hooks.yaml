# Both use the `plimsoll` on the PATH. They take their paths from `args` (or `check` from
# `.plimsoll.yaml`) rather than from the commit, since a changed rule, CRD or base changes the
# verdict on files that did not change.
- id: plimsoll-check
  name: plimsoll check
  description: Checks manifests as the API server and admission modules would
  entry: plimsoll check
  language: system
  pass_filenames: false
  files: '(?i)\.(ya?ml|json|env)$|(^|/)(Kustomization|\.plimsollignore)$'
- id: plimsoll-test
  name: plimsoll test
  description: Runs the cases of module sources
  entry: plimsoll test
  language: system
  pass_filenames: false
