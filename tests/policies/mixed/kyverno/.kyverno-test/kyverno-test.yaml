apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: teams
policies: [../policies.yaml]
resources: [resources.yaml]
results:
  - {policy: require-team, kind: Pod, resources: [good], result: pass}
  - {policy: require-team, kind: Deployment, resources: [default/web], result: fail}
  - {policy: require-team, kind: Pod, resource: legacy, result: skip}
  - {policy: add-subdomain, kind: Pod, resources: [good], result: pass, patchedResources: patched.yaml}
  - {policy: add-subdomain, kind: ConfigMap, resources: [other], result: fail}
