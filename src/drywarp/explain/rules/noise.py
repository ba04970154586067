"""Lines that are never the answer, whatever words they hold."""

from typing import Final

from drywarp.explain.rule import Family, Role

_noise = Family(Role.NOISE)
_boundary = Family(Role.BOUNDARY)
_progress = Family(Role.PROGRESS)

QUOTATIONS: Final = (
    _noise(
        "source-excerpt",
        r"^\s*\d* +\|( |$)",
        r"^\s*>? ?\d+ \| ",
        r'^\s+[\w:.]+ ?\(.*"\)+;$',
        r"^\s*>? *(raise|throw|return|print\w*|echo|assert)[ (]",
        example='   12 |   puts("error: No space left on device");',
    ),
    _noise(
        "compiler-warning",
        r"^\s*\S+[\d)]: (warning|note|remark)\b",
        r"^\s*\S+:\d+(:\d+)?: \w*Warning: ",
        example="a.c:2:48: warning: 'f' is deprecated: error: use g",
    ),
    _noise(
        "bookkeeping",
        r"^\++ ((echo|printf|exit|return|set|export|cat|tail|rm|true|false|trap|local|cd|popd)\b|'?\[|\w+=)",
        example="+ exit 1",
    ),
    _boundary(
        "command",
        r"^\++ [a-z./][\w./+-]*( |$)",
        r"^\$ [\w./]",
        r"^\[command\]",
        r"^Step \d+/\d+ : ",
        r"^\[Pipeline\] (sh|bat)\b",
        example="+ cmake --build build",
    ),
    _progress(
        "progress",
        r"^\s*\[ *\d+(/\d+|%)\] ",
        r"^\[[\d,]+ / [\d,]+\] ",
        example="[3/7] Building CXX object error.o",
    ),
    _noise(
        "commit-subject",
        r"^HEAD is now at ",
        r"^Applying: ",
        r"^ \* \[new ",
        example="HEAD is now at 4be91c2 Fix error: tile",
    ),
    _boundary(
        "ignored-by-make", r"Error \d+ \(ignored\)", example="make: [Makefile:3: clean] Error 1 (ignored)"
    ),
    _noise(
        "ignored",
        r"^\s*Exception ignored ",
        r"\((expected|ignored|non-fatal)\)$",
        example="ERROR: invalid tile size (expected)",
    ),
    _noise(
        "optional-service",
        r"^##\[warning\]",
        r"^s?ccache: warning",
        r"^WARNING: .*[Rr]emote [Cc]ache",
        example="##[warning]Failed to restore: Cache service responded with 503",
    ),
)

RULES: Final = (
    _boundary("retry", r"(?i:\b(retrying|trying again|will retry)\b)", example="attempt 1 failed, retrying"),
    _boundary(
        "success",
        r"^-- Configuring done",
        r"^Successfully (installed|built) ",
        r"^(\[INFO\] )?BUILD SUCCESS",
        r"^INFO: Build completed successfully",
        r"^\s+Finished .* target\(s\) in ",
        r"^added \d+ packages",
        r"^\s*(Downloading|Using cached) \S+\.(whl|tar\.gz)",
        r"^Setting up \S+ \(",
        example="-- Configuring done",
    ),
    _boundary(
        "chained-exception",
        r"^\s*(During handling of the above exception|The above exception was the direct cause)",
        example="During handling of the above exception, another exception occurred:",
    ),
    _noise(
        "warning",
        r"^\s*(\S+: )?\[?(?i:warning|warn|note|hint|notice|help|info|debug|remark)\b",
        r"^npm (WARN|warn|notice)\b",
        r"^\s*\d+ warnings? generated",
        r"^\s*(In file included from|from \S+:\d+[,:]$)",
        r"^\s*\S+: (In|At) \w+ ",
        r"^\s*[~^ ]+$",
        r"^ptxas info",
        r"^CMake (Deprecation )?Warning",
        example="warning: 1 line adds whitespace errors.",
    ),
    _noise(
        "probe",
        r"^\s*-- (Performing Test|Looking for|Check|Detecting|Could NOT find)",
        r"^checking ",
        example="-- Performing Test HAVE_ERROR_LIMIT - Failed",
    ),
    _noise(
        "compiler-command",
        r"^\s*(\S*/)?(ccache |cc|c\+\+|gcc|g\+\+|clang|nvcc|hipcc)[\w+.-]* +-",
        r"^: && ",
        example="/usr/bin/c++ -Werror -c error.cpp",
    ),
    _noise(
        "stack-frame",
        r"^\s+at \S",
        r'^\s+File ".*", line \d+',
        r"^\s*Traceback \(most recent",
        r"^\s+\.\.\. \d+ more",
        r"^Node\.js v\d",
        example="\tat Grid.main(Grid.java:4)",
    ),
    _noise(
        "frame",
        r"^travis_(time|fold):",
        r"^section_(start|end):",
        r"^##\[(end)?group\]",
        r"^##\[debug\]",
        r"shell_session_update: command not found",  # Travis on macOS, in every job
        r"^\[Pipeline\] ",
        r"^\S*make(\[\d+\])?: (Entering|Leaving) directory",
        r"^\s*[-=_*#~{}\[\]() ]+$",
        example="make[1]: Leaving directory '/src'",
    ),
    _noise(
        "advice",
        r"^Please make sure you have the correct access",
        r"^and the repository exists",
        r"^\s*(PLEASE|Please) (submit|report)",
        r"^See also \"",
        r"^\s*For more information",
        r"^(Try|Run|See|Use) .*(--help|--verbose|for (more|details))",
        r"^Caused by:$",
        r"^(with preprocessed source|See <\S+> for instructions)",
        r"^(\w+ )?clang version \d",
        r"^(Target|Thread model|InstalledDir|Configuration file): ",
        r"^\* (What went wrong|Try|Get more help)",
        r"^> (Run with|Get more help)",
        r"^\d+ actionable task",
        example="Try 'tar --help' for more information.",
    ),
)
