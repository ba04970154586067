"""The `wheel` step: builds a wheel, and installs it into an environment of the component's own."""

import os
import zipfile
from pathlib import Path
from typing import Final

from drywarp.build.environment import PYTHON_ENVIRONMENT, prepend
from drywarp.build.running import RunningStep
from drywarp.build.tools import base_python
from drywarp.manifest.steps import Wheel

_OLDEST_ZIP_DATE: Final = "315532800"
_PIP_SCRIPT: Final = '#!/bin/sh\nexec "$(dirname "$0")/python" -m pip "$@"\n'
_SHOW_SITE_FOLDERS: Final = "import site; print(*site.getsitepackages(), sep='\\n')"


def run_wheel(running: RunningStep, wheel: Wheel) -> None:
    source = Path(os.path.normpath(running.folders.cwd / wheel.source))
    if not source.is_dir():
        running.fail(f"the wheel's source, {source}, is not a folder", fix="mend `source`")
    environment, built = running.folders.install / PYTHON_ENVIRONMENT, running.workspace / "dist"
    pip = [str(environment / "bin" / "python"), "-m", "pip"]
    _prepare(running)
    if not environment.exists():
        _create_environment(running, wheel, environment)
    prepend(running.env, "PATH", [environment / "bin"])
    if wheel.requirements:
        running.run([*pip, "install", *wheel.requirements], "requirements")

    isolation = [] if wheel.isolation else ["--no-build-isolation"]
    # Without --verbose, pip hides the build's output, and with it every warning.
    running.run([*pip, "wheel", "--verbose", "--no-deps", *isolation, "--wheel-dir", built, source], "build")
    for path in sorted(built.glob("*.whl")):
        kept = path.replace(running.folders.install / path.name)
        # Left to itself, pip keeps whatever already has this version.
        running.run([*pip, "install", "--ignore-installed", "--no-deps", kept], "install")
        if _has_dependencies(kept):
            running.run([*pip, "install", kept], "dependencies")


def _prepare(running: RunningStep) -> None:
    # setuptools builds in the source tree, and then trusts what it finds there.
    running.workspace.mkdir(parents=True, exist_ok=True)
    settings, folder = running.workspace / "setuptools.cfg", str(running.workspace).replace("%", "%%")
    settings.write_bytes(
        os.fsencode(f"[build]\nbuild_base = {folder}/build\n[egg_info]\negg_base = {folder}\n")
    )
    running.set_defaults(
        {
            "DIST_EXTRA_CONFIG": str(settings),
            "SOURCE_DATE_EPOCH": _OLDEST_ZIP_DATE,
            "CMAKE_BUILD_PARALLEL_LEVEL": str(running.jobs),
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            "PIP_NO_INPUT": "1",
        }
    )
    with_wheels = [
        tree for tree in (running.folders.install, *running.recipe.prefixes) if any(tree.glob("*.whl"))
    ]
    if links := [*(tree.as_uri() for tree in with_wheels), *running.env.get("PIP_FIND_LINKS", "").split()]:
        running.env["PIP_FIND_LINKS"] = " ".join(links)


def _create_environment(running: RunningStep, wheel: Wheel, environment: Path) -> None:
    if wheel.conda:
        create = ["micromamba", "create", "--yes", "--prefix", str(environment), "--channel", "conda-forge"]
        running.run([*create, *wheel.conda, "pip"], "environment")
        return
    base = base_python(wheel, running.env)
    # A build without isolation is against what is installed, PyTorch say, and must then run with it.
    shared = [] if wheel.isolation else _site_folders(running, base)
    has_pip, has_setuptools = (
        any((each / name).exists() for each in shared) for name in ("pip", "setuptools")
    )
    borrows_pip = has_pip and has_setuptools  # installing them takes seconds
    running.run([base, "-m", "venv", *["--without-pip"] * borrows_pip, environment], "environment")
    if not shared:
        return
    python = environment / "bin" / "python"
    inner = _site_folders(running, python)[0]
    if has_setuptools and (inner / "setuptools").exists():
        # Up to Python 3.11 a new environment brings an old setuptools, which would hide the installed one.
        running.run([python, "-m", "pip", "uninstall", "--yes", "setuptools"], "shared packages")
    # `venv --system-site-packages` would skip `base` if that is itself a virtual environment.
    lines = (f"import site; site.addsitedir({str(folder)!a})\n" for folder in shared)
    (inner / "drywarp-shared.pth").write_text("".join(lines))
    for name in ("pip", "pip3") if borrows_pip else ():  # or a later step's would install outside it
        python.with_name(name).write_text(_PIP_SCRIPT)
        python.with_name(name).chmod(0o755)


def _site_folders(running: RunningStep, python: str | Path) -> list[Path]:
    if not (listing := running.ask([python, "-c", _SHOW_SITE_FOLDERS])):
        running.fail(f"{python} does not say where its packages are", fix="see that it is a Python that runs")
    return list(map(Path, listing.splitlines()))


def _has_dependencies(wheel: Path) -> bool:
    with zipfile.ZipFile(wheel) as archive:
        names = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        return any(b"\nRequires-Dist:" in archive.read(name) for name in names)
