registries: ["registry.example/*", "mirror.example/**"]
