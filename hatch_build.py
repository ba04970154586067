"""Puts the stand-in runtimes into the wheel. Where they cannot be built, all but `drywarp run` still installs."""

import runpy
import shutil
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "drywarp/runtime/native"
SOURCES = Path(__file__).parent / "src" / PACKAGE
NATIVE = runpy.run_path(str(SOURCES / "build.py"))


class StandIns(BuildHookInterface):
    def dependencies(self):
        has_compiler = any(NATIVE["compilers"]()) and Path("/usr/include/pthread.h").exists()
        return ["ziglang>=0.17"] if NATIVE["is_supported"]() and not has_compiler else []

    def initialize(self, version, build_data):
        self.scratch = Path(tempfile.mkdtemp())
        folder = (SOURCES if version == "editable" else self.scratch) / NATIVE["folder_name"]()
        if not NATIVE["is_supported"]() or folder.is_dir():
            return
        if complaints := NATIVE["build"](folder):
            self.app.display_warning(f"the stand-in runtimes were not built: {complaints[0]}")
        elif version != "editable":
            build_data["force_include"][str(folder)] = f"{PACKAGE}/{folder.name}"
            build_data.update(pure_python=False, tag="py3-none-linux_x86_64")

    def finalize(self, version, build_data, artifact_path):
        shutil.rmtree(self.scratch)
