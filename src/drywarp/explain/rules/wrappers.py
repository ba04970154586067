"""Lines which say that something else failed. They come before the real error as well as after it."""

from typing import Final

from drywarp.explain.rule import Cause, Family, Role

_opening = Family(Role.OPENING)
_closing = Family(Role.CLOSING)
_wrapper = Family(Role.WRAPPER)
_missing = Family(Role.FALLOUT, Cause.CODE)
_fallout = Family(Role.FALLOUT)
_crash = Family(Role.ERROR, Cause.CODE)

RULES: Final = (
    _opening(
        "ninja-failed",
        r"^\s*FAILED: (\[code=\d+\] )?[^\s(]+( \S*[./]\S*)* ?$",
        example="FAILED: CMakeFiles/tiles.dir/pack.cpp.o",
    ),
    _crash(
        "recipe-crashed",
        r"make(\[\d+\])?: \*\*\* \[.*\] (Segmentation fault|Aborted|Floating point|Illegal instr|Bus error)",
        example="make: *** [Makefile:4: check] Segmentation fault",
    ),
    _closing(
        "build-stopped",
        r"make(\[\d+\])?: \*\*\* \[",
        r"^\s*ninja: build stopped",
        r"^\s*\[end of output\]",
        r"^scons: \*\*\* \[",
        r"^\s*-- Configuring incomplete",
        r"^error: could not compile ",
        r"^ERROR: Build did NOT complete",
        example="make: *** [Makefile:4: gemm.o] Error 1",
    ),
    _wrapper(
        "make-wrapper",
        r"make(\[\d+\])?: (\*\*\* Waiting|\*\*\* Deleting|Target .* not remade)",
        r"recipe for target .* failed",
        example="make: *** Waiting for unfinished jobs....",
    ),
    _wrapper(
        "compiler-wrapper",
        r"collect2(\.exe)?: error: ld returned",
        r"error: \S+( \S+)? command failed (with exit code|due to signal)",
        r"^\s*compilation terminated",
        r"^\s*\d+ (warnings? and \d+ )?errors?( generated| detected|$)",
        r"warnings being treated as errors",
        r"^error: (aborting due to|linking with|(doc)?test failed|build failed)",
        r"^error: (failed to run custom build|process didn't exit)",
        r": in function [`']",
        r"error: ld returned",
        r"lto-wrapper: fatal error",
        r"^\s*failed to execute:",
        example="collect2: error: ld returned 1 exit status",
    ),
    _wrapper(
        "pip-wrapper",
        r"error: (subprocess-exited-with-error|metadata-generation-failed|legacy-install-failure)",
        r"error: failed-wheel-build",
        r"error: [Cc]ommand .* (failed with exit|returned non-zero)",
        r"(ERROR: )?Failed (building wheel|to build)\b",
        r"^\s*(\xc3\x97|│|╰─>) .*(successfully|exit code|output|package|above)",
        r"ERROR: Command errored out",
        r"finished with status 'error'",
        r"^ERROR Backend subprocess",
        r"^ERROR: InvocationError",
        r"^\s*(subprocess\.)?CalledProcessError",
        r"^\s*\S+\.(CompileError|DistutilsExecError): command",
        example="  error: subprocess-exited-with-error",
    ),
    _wrapper(
        "bazel-wrapper",
        r"^ERROR: .* failed: \((Exit|Segmentation|Aborted)",
        r"^Target \S+ failed to build",
        r"^FAILED: Build did NOT",
        r"^ERROR: (Analysis of target|An error occurred during the fetch|Couldn't start the build)",
        r"^ERROR: .*Traceback \(most recent",
        r"^ERROR: \S+ (in|fetching) \w+ rule ",
        r"^ERROR: .* which failed to fetch",
        example="ERROR: /src/BUILD:1:10: Compiling a.cc failed: (Exit 1): gcc failed",
    ),
    _wrapper(
        "npm-wrapper",
        r"^npm (ERR!|error)($|  | code (\d+|ELIFECYCLE)| (errno|path|command|syscall|network|workspace) )",
        r"^npm (ERR!|error) (Exit status|Failed at|This is|A complete log|Lifecycle|Test failed|Log files)",
        r"^npm (ERR!|error) \S+@\S+ \S+: `",
        r"^error Command failed with exit code",
        r"^\s*ELIFECYCLE ",
        example="npm error code 1",
    ),
    _wrapper(
        "jvm-wrapper",
        r"^(\[\w+\] )?BUILD FAIL",
        r"^FAILURE: Build failed",
        r"^> Task \S+ FAILED",
        r"^\[ERROR\]($| COMPILATION ERROR| (-> )?\[Help)",
        r"^\[ERROR\] (To see the full|Re-run Maven|For more information|After correcting)",
        example="[ERROR] COMPILATION ERROR :",
    ),
    _wrapper(
        "runner-wrapper",
        r"failed to run script step",
        r"The process '.*' failed with exit code",
        r"process \".*\" did not complete successfully",
        r"^The command '.*' returned a non-zero code",
        r"^(\w+: )?[Ee]xit (status|code):? \d+$",
        r"^Errors while running CTest",
        r"^The command .* failed \d times",
        example="##[error]The process '/usr/bin/git' failed with exit code 128",
    ),
    _missing(
        "package-not-found",
        r"Could not find a version that satisfies .*\(from versions: none\)",
        r"ERROR: No matching distribution found",
        r"Failed to execute goal .*(Could not resolve|could not be resolved)",
        example="ERROR: No matching distribution found for tilekit",
    ),
    _fallout(
        "transfer-failed",
        r"CMake Error at \S*(FetchContent|ExternalProject|-stamp/|-gitclone|-subbuild|download-)",
        r"^fatal: (Could not read from remote|[Tt]he remote end hung up|clone of)",
        r"^fatal: (\S*index-pack|fetch-pack|unable to write|write error)",
        r"^(E|W): (Unable to fetch some|Some index files)",
        r"^error: (failed to (get|download|fetch|load source|write)|\d+ bytes of body)",
        r"^tar.*: (Error is not recoverable|Exiting with failure|Child returned)",
        r"^(gzip|xz): .*(unexpected end of file|not in gzip format)",
        r"^ERROR: .*Error downloading",
        r"^Failed to clone ",
        r"^fetch-pack: unexpected disconnect",
        example="fatal: Could not read from remote repository.",
    ),
)
