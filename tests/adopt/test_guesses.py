"""What init reads from everything but CMake, and what it writes."""

import os
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from drywarp.adopt.init import survey
from drywarp.adopt.init.toml_text import table_lines
from drywarp.manifest.lock import read_lock
from tests.support.command import drywarp, drywarp_json
from tests.support.repository import Repository

A, B, C = (digit * 40 for digit in "abc")
PACKAGE = '[project]\nname = "Fast.Sum"\n'
TRITON = "import triton\n\n@triton.jit\ndef k(x): pass\n"


def test_bazel_gets_a_build_for_each_gpu_config(guess):
    manifest = guess(
        {
            "MODULE.bazel": 'module(\n  name = "ops")',
            ".bazelrc": "build:rocm --repo_env=TARGETS=gfx942,gfx1100\nbuild:cuda_ci -k\nbuild:cuda --define=a=b\n",
            "lib/CMakeLists.txt": "project(other)",
        }
    )
    steps = {name: each["steps"] for name, each in manifest["component"].items()}
    assert steps == {
        "ops-hip": [{"bazel": {"build": "//...", "configs": ["rocm"]}}],
        "ops-cuda": [{"bazel": {"build": "//...", "configs": ["cuda"]}}],
    }
    assert [each.get("arch") for each in manifest["target"].values()] == [["gfx942", "gfx1100"], None]


def test_a_pytorch_extension_builds_without_isolation(guess):
    setup = "from torch.utils.cpp_extension import CUDAExtension\nos.getenv('FORCE_CUDA')"
    manifest = guess({"pyproject.toml": PACKAGE, "setup.py": setup, "csrc/k.cu": ""})
    assert manifest["component"] == {
        "fast-sum": {
            "env": {"FORCE_CUDA": "1"},
            "steps": [{"wheel": {"isolation": False}}],
            "artifacts": ["*.whl"],
        }
    }
    assert manifest["target"]["cuda"]["backend"] == "cuda"


def test_a_cmake_project_that_needs_python_packages_is_built_as_its_wheel(guess):
    cmake = (
        'project(p)\nfind_package(nanobind)\noption(P_CUDA "")\nif(P_CUDA)\nenable_language(CUDA)\nendif()'
    )
    package = f'{PACKAGE}[build-system]\nrequires = ["scikit-build-core"]'
    [component] = guess({"pyproject.toml": package, "CMakeLists.txt": cmake})["component"].values()
    assert (component["env"], component["steps"]) == (
        {"CMAKE_ARGS": "-DP_CUDA=ON -DCMAKE_CUDA_FLAGS_INIT=-lineinfo"},
        [{"wheel": {}}],
    )


def test_triton_kernels_are_checked_only_by_tests_that_use_the_emulator(guess):
    manifest = guess({"pyproject.toml": PACKAGE, "ops/k.py": TRITON, "tests/test_gpu.py": "device = 'cuda'"})
    assert manifest["component"] == {"triton": {}}
    assert "drywarp_triton" in manifest["todo"]
    [step] = guess({"tests/test_k.py": "def test(drywarp_triton): ..."})["component"]["triton"]["steps"]
    assert step["run"].endswith('pytest --drywarp-arch="$DRYWARP_ARCH" tests/test_k.py')


def test_pin_files_and_patch_folders(guess):
    manifest = guess(
        {
            "openxla/commits.env": f'XLA_COMMIT={A}\r\nexport ROCM_XLA_COMMIT="{B}"\r\nCUDA_XLA_COMMIT={C}\r\n'.encode(
                "utf-16"
            ),
            "deps.sh": f"API_TOKEN={A}\nFMT_SHA={B}\nFMT_REPO=https://me:secret@example.com/fmt\nFMT_BRANCH=next\n",
            ".github/workflows/ci.yml": "repository: openxla/xla\nrun: git clone git@example.com:ROCm/xla.git",
            **{
                f"{name}/1.patch": ""
                for name in ("openxla/patches/upstream", "openxla/patches/rocm", "debian")
            },
        }
    )
    sources = {
        name: (each["git"], each.get("patches"), each["mirror"]["key"])
        for name, each in manifest["source"].items()
    }
    assert sources == {
        "fmt": ("https://example.com/fmt", None, "FMT_SHA"),
        "xla": ("https://github.com/openxla/xla.git", "openxla/patches/upstream", "XLA_COMMIT"),
        "rocm-xla": ("git@example.com:ROCm/xla.git", "openxla/patches/rocm", "ROCM_XLA_COMMIT"),
        "cuda-xla": ("TODO-the-git-URL", None, "CUDA_XLA_COMMIT"),
    }
    assert manifest["source"]["fmt"]["track"] == "next"
    assert "[source.cuda-xla] set `git`" in manifest["todo"]
    assert "patches in debian" in manifest["todo"]


def test_a_submodule_keeps_its_commit(tmp_path):
    upstream = Repository(tmp_path / "cutlass", {"k.cu": ""})
    pinned = upstream.git("rev-parse", "HEAD")
    project = Repository(tmp_path / "project", {"CMakeLists.txt": "project(p CXX)"})
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../cutlass", "libs/cutlass")
    upstream.commit({"k.cu": "later"})
    manifest = tomllib.loads(project.json("init")["manifest"])
    assert (manifest["source"], manifest["ci"]) == (
        {"cutlass": {"git": str(upstream.root)}},
        {"submodules": True},
    )
    assert list(manifest["component"]) == ["p"]
    assert (read_lock(project.root)["cutlass"].commit, read_lock(project.root)["cutlass"].date[-1]) == (
        pinned,
        "Z",
    )


def test_what_git_ignores_is_not_the_projects(tmp_path):
    project = Repository(
        tmp_path / "project", {".gitignore": "old/", "old/k.cu": "", "gone.cu": "", "k.hip": ""}
    )
    project.write({"gone.cu": None})
    assert list(tomllib.loads(project.json("init")["manifest"])["target"]) == ["hip"]


def test_a_huge_tree_is_read_from_the_top(guess, monkeypatch):
    monkeypatch.setattr(survey, "MOST_FILES", 5)
    manifest = guess({**{f"a/b/{number}.txt": "" for number in range(9)}, "z/k.cu": ""})
    assert list(manifest["target"]) == ["cuda"]
    assert "shallowest files" in manifest["todo"]


def test_what_is_no_file_or_has_no_name_is_passed_over(guess, folder):
    os.mkfifo(folder.root / "CMakeLists.txt")
    (folder.root / "loop").symlink_to(".")
    (folder.root / "dangling.cu").symlink_to("nowhere")
    manifest = guess({os.fsdecode(b"\xff.cu"): "", "two\nlines.cu": "", "k.hip": ""})
    assert list(manifest["target"]) == ["hip"]
    assert "rename 2 files" in manifest["todo"]


@given(st.text(), st.text(), st.text())
def test_any_text_stays_text(key, value, remark):
    text = "\n".join(table_lines("t", {"a": {key: value}, "b": [value] * 30}, [remark]))
    table = tomllib.loads(text)["t"]
    assert list(table) == ["a", "b"]
    assert {table["a"][key], *table["b"]} in ({value}, {f"{value}\n"})  # a script ends with its line


@pytest.mark.parametrize("link", [False, True])
def test_nothing_is_overwritten(folder, link):
    folder.write({"pins.env": f"X_COMMIT={A}", "drywarp.lock": "# mine"})
    manifest = folder.root / "drywarp.toml"
    manifest.symlink_to("elsewhere") if link else manifest.write_text("mine")
    before = sorted(folder.root.iterdir())
    assert "never overwrites" in drywarp_json("init", cwd=folder.root)["error"]["message"]
    proposed = drywarp("init", "--dry-run", cwd=folder.root).stdout
    assert sorted(folder.root.iterdir()) == before
    assert link or manifest.read_text() == "mine"
    manifest.unlink()
    assert folder.json("init")["written"] == ["drywarp.toml"]
    assert (manifest.read_text(), (folder.root / "drywarp.lock").read_text()) == (proposed, "# mine")
