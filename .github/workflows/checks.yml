name: checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  nox:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", sessions: lint types tests-3.11 oldest }
          - { os: ubuntu-latest, python: "3.12", sessions: tests-3.12 extras }
          - { os: ubuntu-latest, python: "3.13", sessions: tests-3.13 install unbundled }
          - { os: ubuntu-latest, python: "3.14", sessions: tests-3.14 }
          - { os: macos-latest, python: "3.13", sessions: tests-3.13 }
          - { os: windows-latest, python: "3.13", sessions: tests-3.13 }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}
