"""The Java that a Bazel needs."""

from collections.abc import Mapping
from pathlib import Path

from drywarp.system.process import find_program


def java_for_bazel(env: Mapping[str, str], cwd: Path) -> dict[str, str]:
    """conda's Bazel starts only with the Java beside it, which it finds only if its environment is active."""
    prefix = Path(find_program("bazel", env, cwd) or "").parent.parent
    is_conda = (prefix / "conda-meta").is_dir() and (prefix / "lib/jvm").is_dir()
    return {"JAVA_HOME": str(prefix / "lib/jvm")} if is_conda else {}
