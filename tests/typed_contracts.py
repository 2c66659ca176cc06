"""Prints a module in which mypy holds each installed component to its kind's contract."""

import sys

import reid_core
from reid_core.components.capabilities import CONTRACTS


def module(entries):
    lines = ["from reid_core import contracts", "from reid_core.components import capabilities"]
    for number, entry in enumerate(entries):
        contract, component = CONTRACTS[entry.kind], entry.load()
        must = " | ".join(f"contracts.{protocol.__name__}" for protocol in contract.must)
        offered = ", ".join(f"{name}=it.{name}" for name in contract.may.found_in(component))
        lines += [
            f"import {component.__module__}",
            f"def check_{number}(it: {component.__module__}.{component.__name__}) -> {must}:",
            f"    capabilities.{contract.may.__name__}({offered})",
            "    return it",
        ]
    return "\n".join(lines)


if __name__ == "__main__":
    sys.stdout.write(module(reid_core.plugins()))
