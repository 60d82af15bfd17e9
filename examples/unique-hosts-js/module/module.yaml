name: unique-hosts
version: 1.0.0
kind: admission
description: Keeps one namespace from taking another's Ingress hosts.
guest: ../guest.wasm
