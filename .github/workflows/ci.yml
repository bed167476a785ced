name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm # The oldest Python and GCC that the project supports.
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - run: .ci/run

  clang:
    name: ${{ matrix.target }}
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        target: [test-clang, test-address, test-thread]
    env:
      CXX: clang++-19
    steps:
      - uses: actions/checkout@v5
      - run: apt-get update -qq && apt-get install -qq clang-19 libclang-rt-19-dev libc++-19-dev libc++abi-19-dev
      - run: make ${{ matrix.target }}

  wheels:
    name: wheels on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2022]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install cibuildwheel==4.4.0
      - run: python -m cibuildwheel --output-dir dist
      - uses: actions/upload-artifact@v5
        with:
          name: wheels-${{ matrix.os }}
          path: dist/*.whl

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v5
        with:
          name: source
          path: dist/*.tar.gz
