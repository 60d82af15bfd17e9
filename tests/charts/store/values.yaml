replicas: 1
image: registry.example.com/pause:1
