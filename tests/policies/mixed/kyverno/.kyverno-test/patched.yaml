apiVersion: v1
kind: Pod
metadata: {name: good, labels: {team: shop}, annotations: {}}
spec: {containers: [{name: app, image: app}], subdomain: shared}
