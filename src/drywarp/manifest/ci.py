"""The tables of drywarp.toml that only CI reads."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Final

from drywarp.manifest.steps import Record, table
from drywarp.manifest.values import Count, Minutes, Regex, Scalar, Seconds

OVERRIDE_PREFIX: Final = "override:"  # of the label that waives a policy rule or a lane's budget
AGENTS_NAME: Final = "AGENTS.md"
BEGIN_MARK: Final = "<!-- drywarp:begin -->"
END_MARK: Final = "<!-- drywarp:end -->"


class Access(StrEnum):
    READ = "read"
    WRITE = "write"
    NONE = "none"


class LaneBudget(Record, frozen=True, kw_only=True):
    minutes: Minutes | None = None
    gpu_minutes: Minutes | None = None
    critical_path: Minutes | None = None
    jobs: Count | None = None


class CiSettings(Record, frozen=True, kw_only=True):
    workflows: bool = True
    drywarp: str | None = None  # what the workflows install
    python: Scalar = "3.12"
    runner: tuple[str, ...] = ("ubuntu-latest",)
    container: str | None = None
    setup: str | None = None
    submodules: bool = False
    timeout: Seconds = 6 * 3600.0
    cache: tuple[str, ...] = ("~/.cache/ccache", "~/.cache/sccache", "~/.cache/drywarp/git")
    actions: Mapping[str, str] = table()
    prefix: str = "drywarp"
    sarif: bool = True
    bump_token: str | None = None
    skills: str = ".agents/skills"


class PolicyRule(StrEnum):
    DESCRIPTION = "description"
    SECTIONS = "sections"
    TICKET = "ticket"
    FORBIDDEN_FILES = "forbidden-files"
    TESTS = "tests"
    PRE_COMMIT = "pre-commit"
    DRAFT = "draft"
    TODO = "todo"
    AGENTS_PATHS = "agents-paths"
    PROPOSALS = "proposals"


_NO_TICKETS: Final = "UTF|SHA|ISO|IEEE|CRC|AES|MD|FP|BF|INT|GFX|SM|CUDA|ROCM|GCC|LLVM|RFC|AVX|GPT|GPL|BSD"
_CODE_SUFFIXES: Final = (
    *("c", "cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "inc", "inl", "f", "F", "f90", "F90"),
    *("cu", "cuh", "hip", "s", "S", "asm", "ptx", "cl"),
    *("py", "pyx", "rs", "go", "java", "js", "ts", "zig"),
)


class Policy(Record, frozen=True, kw_only=True):
    off: tuple[PolicyRule, ...] = ()
    description: Count = 30  # characters
    sections: tuple[str, ...] = ()
    ticket: tuple[Regex, ...] = (
        rf"\b(?!(?:{_NO_TICKETS})-)[A-Z][A-Z0-9]+-\d+\b",
        r"(?<!&)#\d+\b",
        r"https?://\S+/issues/\d+",
    )
    forbidden: tuple[str, ...] = (
        *("*.pem", "*.key", "*.crt", "*.cer", "*.der", "*.p12", "*.pfx", "*.jks", "*.keystore"),
        *("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"),
        *(".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template", "*.exe"),
    )
    code: tuple[str, ...] = tuple(f"*.{suffix}" for suffix in _CODE_SUFFIXES)
    tests: tuple[str, ...] = (
        *("test/", "tests/", "testing/", "gtest/", "unittest/", "unittests/", "__tests__/"),
        *("test_*", "test.*", "*_test.*", "*_tests.*", "*_gtest.*", "*.test.*", "*Test.*", "*Tests.*"),
    )
    bots: tuple[str, ...] = ("dependabot[bot]", "renovate[bot]", "github-actions[bot]")
