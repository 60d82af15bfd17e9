registry: ghcr.io/azure
# The images' version is this module's, unless `version` is set.
maxConcurrentReconciles: 50
