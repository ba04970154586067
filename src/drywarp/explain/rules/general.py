"""The habits that most programs share, for the tools that have no rule of their own."""

from typing import Final

from drywarp.explain.rule import Cause, Family, Role

_error = Family(Role.ERROR, Cause.CODE)
_symptom = Family(Role.SYMPTOM, Cause.CODE)
_unclear = Family(Role.ERROR)
_hint = Family(Role.HINT)
_annotation = Family(Role.ANNOTATION)

_COMPLAINT: Final = r"^\s*(\S+: )?(?i:error|fatal): .*"

RULES: Final = (
    _error(
        "signal",
        r"^\s*(\S+: line \d+: +\d+ )?(Segmentation fault|Aborted|Bus error)( +\S|$)",
        r"^\s*(\S+: line \d+: +\d+ )?(Illegal instruction|Floating point exception)",
        example="run.sh: line 3:   412 Segmentation fault      ./bench",
    ),
    _symptom(
        "missing-command",
        r": (command )?not found$",
        r": Command not found",
        r"is not recognized as (an internal|the name)",
        r": bad interpreter",
        example="build.sh: line 3: hipcc: command not found",
    ),
    _symptom(
        "missing-file",
        r": No such file or directory",
        r"^\S+: .*: (Permission denied|Is a directory|Not a directory|File exists)$",
        example="cp: cannot stat 'build/libtiles.so': No such file or directory",
    ),
    _error(
        "bad-usage",
        r"^\s*(\S+: )+(?i:(unrecogni[sz]ed|unknown|invalid|illegal|bad) (option|argument|flag|command))",
        r"^(?i:unknown (option|argument))",
        r"^flag provided but not defined",
        example="tar: unrecognized option '--fast'",
    ),
    _symptom(
        "not-found-on-server",
        r"The requested URL returned error: 404",
        r"ERROR 404: ",
        r"WARNING: \d+ computed checksums? did NOT",
        r"^\S+: FAILED$",
        example="curl: (22) The requested URL returned error: 404",
    ),
    _unclear(
        "access-error",
        rf"{_COMPLAINT}(?i:network|connect|download|timed? ?out|certificate|unable to access)",
        rf"{_COMPLAINT}(?i:unauthorized|forbidden|authenticat|credential|could not read username)",
        example="fatal: Authentication failed for 'https://example.org/tiles.git/'",
    ),
    _error(
        "error",
        r"^\s*(\S+: )?(error|Error|ERROR|fatal|FATAL|[Ff]atal [Ee]rror)( ?\[[\w-]+\]| [A-Z]+\d+)?: +[^\s|]",
        r"^E: \S",
        r"^\[ERROR\] Failed to execute goal",
        r"^\S.* at \S+ line \d+(, <\w+> line \d+)?\.$",
        r"^ERROR in \S",
        r"^! (LaTeX Error|Undefined control)",
        example="error: unknown profile 'fast'",
    ),
    _symptom(
        "source-location",
        r"^\s*(\S+: ?)?[\w./-]+\.[A-Za-z]\w*:\d+(:\d+)?:( \S|[a-z]+ )",
        example="grid.pyx:2:11: undeclared name not builtin: blocks",
    ),
    _symptom("gradle-task", r"^Execution failed for task", example="Execution failed for task ':jar'."),
    _annotation("annotation", r"^##\[error\]", example="##[error]No files were found with the provided path"),
    _hint(
        "alarming-word",
        r"(^|[\s\[])(ERROR|FATAL|FAIL|FAILED|FAILURE|CRITICAL|ERR!)($|[\s\]:!])",
        r"^\s*(✗|✘|❌) ",
        r"^\[error\] ",
        r"\b[Ff]ailed(: [A-Za-z]|!| to | with )",
        r"^\s*(Cannot|Can't|Could not|Unable to) ",
        example="[12] ERROR tile 3 differs",
    ),
    _hint(
        "diff",
        r"^diff (--git|-\w+) ",
        r"^--- \S+\s",
        r"^Files .* differ$",
        example="diff --git a/grid.c b/grid.c",
    ),
)
