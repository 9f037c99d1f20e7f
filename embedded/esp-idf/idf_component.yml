version: "@VERSION@"
description: Multilayer perceptrons that infer and learn on the chip
license: MIT
tags:
  - machine-learning
  - neural-network
  - on-device-training
dependencies:
  idf: ">=5.1"
