"""The builds of a Python package, and of Triton kernels."""

import re
import shlex
from collections.abc import Sequence
from typing import Final

from msgspec.structs import replace

from drywarp.adopt.init.archs import archs_in_flags, chosen_platform
from drywarp.adopt.init.draft import NO_KERNEL_RUNS, Build, Platform, Table, literal, step_for_tests
from drywarp.adopt.init.survey import Survey, inside, is_below, project_folders
from drywarp.build.tools import GPU_COMPILERS
from drywarp.manifest.document import Document
from drywarp.manifest.records import Backend
from drywarp.system.errors import DrywarpError
from drywarp.system.text import counted, some

_WHEEL: Final = "*.whl"
_TEST_FILE: Final = re.compile(r"(?:.*/)?(?:test_[^/]*|[^/]*_test)\.py")
_EXTENSION: Final = r"\b(\w*Extension|ext_modules|cythonize)\b|scikit.build|mesonpy|maturin"


def python_folders(survey: Survey) -> list[str]:
    """A pyproject.toml that only configures tools is no package."""
    packages = survey.holding(r"^\[(project|build-system|tool\.poetry)\]", survey.named("pyproject.toml"))
    both = {*packages, *survey.named("setup.py")}
    return project_folders(path for path in survey.files if path in both)


class PythonPackage:
    def __init__(self, survey: Survey, folder: str) -> None:
        self._survey, self._folder = survey, folder
        files = {
            path: survey.text(path) for path in (inside(folder, "pyproject.toml"), inside(folder, "setup.py"))
        }
        self._file = next((path for path, text in reversed(files.items()) if text), folder)
        self._text = re.sub(r"(?m)(?:^|[ \t])#.*", "", "\n".join(files.values()))
        self._tests = _test_files(survey, folder)
        self.has_extension = bool(re.search(_EXTENSION, self._text))
        self.has_tests = bool(self._tests)
        own_kernels = re.search(r"\bCUDAExtension\(", self._text)
        self.drives_cmake = bool(
            re.search(r"(?i)scikit.build|skbuild|\bcmake", self._text) and not own_kernels
        )

    def builds(self) -> list[Build]:
        """For a package that compiles its GPU code itself, or has none."""
        survey, backends = self._survey, []
        if survey.ending(".cu", below=self._folder) and re.search(r"CUDAExtension|nvcc|\.cu\b", self._text):
            backends.append(Backend.CUDA)
        if survey.ending(".hip", below=self._folder) and re.search(r"hipcc|\.hip\b", self._text):
            backends.append(Backend.HIP)
        return [self._own_build(backend) for backend in backends] or [self._build(Platform(Backend.CPU))]

    def around(self, cmake: Build) -> Build:
        """The wheel of a package whose back end runs this CMake build."""
        arguments = " ".join(f"-D{name}={value}" for name, value in cmake.options.items())
        build = self._build(cmake.platform)
        return replace(
            build,
            origin=f"{build.origin}, which builds {cmake.origin}",
            folder=cmake.folder,
            reads_outside=cmake.reads_outside or not is_below(self._folder, cmake.folder),
            env={**cmake.env, **({"CMAKE_ARGS": arguments} if arguments else {})},
            guesses=(*build.guesses, *(each for each in cmake.guesses if "=" in each[0].split()[0])),
            todo=(*(each for each in cmake.todo if each != NO_KERNEL_RUNS), *build.todo),
        )

    def _own_build(self, backend: Backend) -> Build:
        flagged = archs_in_flags(backend, self._text)
        build = self._build(chosen_platform(backend, flagged, self._file))
        todo = f"list in `arch` all that the package's own flags build for: they name {some(flagged)}"
        forced = sorted(set(re.findall(r"""["'](\w*FORCE_(?:CUDA|BUILD))["']""", self._text, re.ASCII)))
        return replace(
            build,
            env={name: "TRUE" if f'{name}", "FALSE"' in self._text else "1" for name in forced},
            guesses=(
                *build.guesses,
                *((f"{name} is set", "or it may build no kernel here") for name in forced),
            ),
            todo=(*build.todo, *([todo] if set(flagged) - set(build.platform.archs) else [])),
        )

    def _build(self, platform: Platform) -> Build:
        on_torch = bool(re.search(r"torch\.utils|find_package\(Torch", self._text))
        on_gpu = platform.backend is not Backend.CPU
        # A package with neither tests nor binaries must not pass, and pytest says that it found none.
        tested = not (on_torch and on_gpu) and (self.has_tests or not (self.has_extension or on_gpu))
        wheel: Table = {
            "source": None if self._folder == "." else literal(self._folder),
            "isolation": False if on_torch else None,
            "requirements": ["pytest"] if tested else None,
        }
        pytest = shlex.join(["pytest", *([] if self._folder == "." else [f"./{self._folder}"])])
        return Build(
            name=self._name(),
            origin=f"the Python package of {self._file}",
            platform=platform,
            folder=self._folder,
            reads_outside=bool(re.search(r"""\.\.["'/]|\bparents?\b|dirname""", self._text)),
            programs=GPU_COMPILERS[platform.backend][:1],
            steps=({"wheel": wheel},),
            artifacts=(_WHEEL,) if self.has_extension or on_gpu else (),
            tests=(step_for_tests(platform.backend, pytest),) if tested else (),
            guesses=(("isolation = false", "it builds against the installed PyTorch"),) if on_torch else (),
            todo=(
                *(["install PyTorch in the environment that is active when you check"] if on_torch else []),
                *([NO_KERNEL_RUNS] if on_gpu and not tested else []),
            ),
        )

    def _name(self) -> str:
        try:
            name = Document.of("", self._survey.text(inside(self._folder, "pyproject.toml"))).parse()[
                "project"
            ]["name"]
        except (DrywarpError, KeyError, TypeError):
            named = re.search(r"""(?i)\b(?:package_)?name\s*=\s*["']([\w.-]+)["']""", self._text)
            name = named[1] if named else (self._survey.root / self._folder).resolve().name
        return str(name)


def triton_builds(survey: Survey) -> list[Build]:
    """A Triton kernel has no code until it is called, so only a test can check it."""
    scripts = survey.ending(".py")
    if not (kernels := survey.holding(r"^[ \t]*@triton\.jit\b|^from triton import .*\bjit\b", scripts)):
        return []
    tests = survey.holding(r"\bdrywarp_triton\b|\bdrywarp\.triton\b", _test_files(survey, "."))
    example = min(kernels, key=lambda path: "test" in path)
    todo = (
        "a kernel is checked when a test calls it: write one that takes the fixture drywarp_triton, and add "
        f"steps = [{{ run = '{_pytest(['FILE'])}' }}]"
    )
    return [
        Build(
            name="triton",
            origin=f"Triton kernels in {counted(len(kernels), 'file')}, such as {example}",
            platform=chosen_platform(Backend.HIP),
            steps=({"run": _pytest(tests)},) if tests else (),
            guesses=((f"it runs {some(tests, 3)}", "the emulator is used there"),) if tests else (),
            todo=() if tests else (todo,),
        )
    ]


def _pytest(files: Sequence[str]) -> str:
    paths = shlex.join(f"./{path}" if path.startswith("-") else path for path in files)
    return f'"$DRYWARP_PYTHON" -m pytest --drywarp-arch="$DRYWARP_ARCH" {paths}'


def _test_files(survey: Survey, folder: str) -> list[str]:
    return list(filter(_TEST_FILE.fullmatch, survey.ending(".py", below=folder)))
