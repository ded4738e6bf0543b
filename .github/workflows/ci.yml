name: CI

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container:
      image: node:20-bookworm  # Debian 12 with git, and a Node.js that the frameworks accept
      options: --init --shm-size=1g --security-opt seccomp=unconfined  # the sanitizers turn address randomization off
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the upgrade tests build the earlier releases from their commits
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: .ci/run
