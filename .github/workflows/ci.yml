name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    # `.ci/tools` installs Debian's packages, and needs to be root for that.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # `.ci/check-install` installs from this clone, and Cargo cannot fetch from a shallow one.
          fetch-depth: 0
      - run: git config --global --add safe.directory '*'
      - run: .ci/run
