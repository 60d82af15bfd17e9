apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: blobs.plimsoll.dev
spec:
  group: plimsoll.dev
  scope: Cluster
  names: {kind: Blob, plural: blobs, singular: blob}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          description: A piece of a module that the operator keeps, named by the SHA-256 of its content.
          properties:
            gzip:
              type: string
              format: byte
              description: The content, compressed.
