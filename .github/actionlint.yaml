self-hosted-runner:
  labels: [gpu] # for examples/tilekit's check on hardware
