name: micromamba
description: Installs micromamba, with which .ci/run gets Bazel and actionlint.

runs:
  using: composite
  steps:
    - uses: mamba-org/setup-micromamba@f457c30a868e4760d3a6fcea5f25dc655b8edf39
      with:
        init-shell: none
