"""Bundle each project under plugins/ into the reid-core distribution."""

import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface

GROUP = "reid_core.plugins"
PLUGINS = sorted(file.parent for file in Path(__file__).parent.glob("plugins/*/pyproject.toml"))


class MergeEntryPoints(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        merged: dict[str, str] = {}
        for plugin in PLUGINS:
            project = tomllib.loads((plugin / "pyproject.toml").read_text("utf-8"))["project"]
            merged |= project.get("entry-points", {}).get(GROUP, {})
        metadata["entry-points"] = {GROUP: merged}


class BundlePackages(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            self.scratch = TemporaryDirectory()
            paths = Path(self.scratch.name, "reid_core_plugins.pth")
            paths.write_text("".join(f"{plugin}\n" for plugin in PLUGINS), "utf-8")
            build_data["force_include_editable"][str(paths)] = paths.name
        else:
            for plugin in PLUGINS:
                package = f"reid_{plugin.name}"
                build_data["force_include"][str(plugin / package)] = package
