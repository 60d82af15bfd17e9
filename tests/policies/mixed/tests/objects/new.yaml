apiVersion: v1
kind: Service
metadata: {name: new, namespace: shop}
spec: {type: ExternalName, externalName: db.example}
