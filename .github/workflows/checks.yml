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
          - { os: ubuntu-latest, python: "3.14", sessions: lint types }
          - { os: ubuntu-latest, python: "3.14", sessions: everything }
          - { os: ubuntu-latest, python: "3.15", sessions: tests install unbundled }
          - { os: macos-latest, python: "3.15", sessions: tests }
          - { os: windows-latest, python: "3.15", sessions: tests }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: pip install "nox[uv]"
      - run: nox -s ${{ matrix.sessions }}
