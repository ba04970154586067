"""Failures of the machine or the network. Each wants the wording of a tool, not just its words."""

from typing import Final

from drywarp.explain.rule import Cause, Family, Role

_outage = Family(Role.OUTAGE, Cause.INFRASTRUCTURE)
_glitch = Family(Role.OUTAGE)
_wait = Family(Role.WAIT, Cause.INFRASTRUCTURE)
_either = Family(Role.ERROR)

_LAUNCHER: Final = r"^\s*(\++ |\$ |\[command\])?((sudo|timeout|\d+[sm]?|python3?|bash|sh) )*(\S*/)?"
_ALONE: Final = r"( [^;&|]*)?(\|\| true|\| *(grep|head|tee) [^;&]*)?$"

WRITE_FAILURES: Final = (
    _outage(
        "disk-full-in-compiler",
        r"^[^']*rror: (error |can't |cannot |when )?(write|writing|close|closing|open)"
        r".*: '?No space left on device'?$",
        example="gemm.cc:9:1: fatal error: error writing to /tmp/cc1.s: No space left on device",
        summary="the disk is full",
    ),
)

RULES: Final = (
    _either(
        "local-service",
        r"(?i:(connect to|host='|dial tcp|unable to access '\w+://) ?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[?::1|:\d))",
        r"curl: \(52\) ",  # it names no host, and is what a server under test gives as it crashes
        example="curl: (7) Failed to connect to localhost port 8080: Connection refused",
    ),
    _glitch(
        "request-retried",
        r"Retrying \(Retry\(total=[1-9]",
        r"^warning: spurious network error",
        example="warning: spurious network error (3 tries remaining): [6] Couldn't resolve host name",
    ),
    _outage(
        "disk-full",
        r"[:\]] +(?i:no space left on device|disk quota exceeded)($|[.:,)]| \(os error| @ )",
        r"\((No space left on device)\)",
        r"ENOSPC: no space",
        r"^npm (ERR!|error) code ENOSPC",
        r"There is not enough space on the disk",
        r"^E: You don't have enough free space",
        r"\. Out of diskspace",
        example="ld: final link failed: No space left on device",
        summary="the disk is full",
    ),
    _outage(
        "disk-failed",
        r"[:\]] (Input/output error|Stale (NFS )?file handle)($|:)",
        example="cp: error reading 'a.o': Input/output error",
        summary="the disk failed",
    ),
    _outage(
        "compiler-killed",
        r"error: Killed signal terminated program",
        r"internal compiler error: Killed",
        r"error: unable to execute command: Killed",
        r"ld terminated with signal 9",
        r"^nvcc error +: .* died due to signal 9",
        r"rustc.*\(signal: 9, SIGKILL",
        r"^ERROR: .*(Compiling|Linking) .* failed: \(Killed\)",
        r"\*\*\* \[.*\.o\] Killed",
        r"^Server terminated abruptly \(error code: 14",
        example="c++: fatal error: Killed signal terminated program cc1plus",
        summary="the compiler was killed, most likely for memory",
    ),
    _outage(
        "out-of-memory",
        r"^\s*(cc1\w*|lto1): out of memory allocating \d{1,11} ",  # more is a bug, on any machine
        r"^\s*virtual memory exhausted",
        r"^\s*LLVM ERROR: out of memory",
        example="cc1plus: out of memory allocating 65536 bytes",
        summary="the compiler ran out of memory",
    ),
    _outage(
        "name-lookup",
        # GPU code has a host too, as in "host compiler", so an address must follow.
        r"(Could not|Couldn't|[Uu]nable to) resolve (host|proxy)(:|$| ?name| address| ['\"]| \S+\.\w)",
        r"Temporary failure (in name resolution|resolving)",
        r"[:\]] Name or service not known",
        r"getaddrinfo (ENOTFOUND|EAI_AGAIN)",
        r"^npm (ERR!|error) code (ENOTFOUND|EAI_AGAIN)",
        r"java\.net\.UnknownHostException: ",
        r": Unknown host(:|\.?$| \S+\.\w)",
        r"dial tcp: lookup .*(no such host|i/o timeout|server misbehaving)",
        r"failed to lookup address information",
        r"  Could not resolve '[\w.-]+'$",
        example="curl: (6) Could not resolve host: mirror.example.org",
        summary="a name lookup failed",
    ),
    _outage(
        "network",
        r"curl: \((7|18|28|35|55|56|92)\) ",
        r"error: RPC failed; (curl|HTTP 5)",
        r"Failed to connect to \S+ port \d+",
        r"connect to host \S+ port \d+: ",
        r"[:\]] Network is unreachable",
        r"TLS handshake timeout",
        r"dial tcp \S+ (i/o timeout|connect: )",
        r"^npm (ERR!|error) code (ETIMEDOUT|ECONNRESET|ERR_SOCKET_TIMEOUT|E50[234])",
        r"ConnectionPool\(host=.*(Read timed out|ConnectTimeoutError)",
        r"(unable to access|Failed to fetch|Error downloading) .*(timed out|reset by peer|recv error)",
        r"Could not transfer artifact .*(timed out|Connection reset)",
        r"^\s*(Could not|Unable to) connect to [\w.-]+:(80|443|http)",
        r"^fatal: early EOF",
        r"CondaHTTPError: HTTP (000|5\d\d)",
        example="error: RPC failed; curl 56 Recv failure: Connection reset by peer",
        summary="the network failed",
    ),
    _outage(
        "server-error",
        r"The requested URL returned error: (5\d\d|429)",
        r"\bERROR (50[0234]|429): [A-Z]",
        r"toomanyrequests: ",
        r"API rate limit exceeded",
        r"(Failed to (fetch|download)|Could not transfer|Error downloading) .* (50[0234]|429),? +[A-Za-z]",
        r"unexpected HTTP status: 5\d\d",
        r"HTTP [Ee]rror (50[234]|429)\b",
        example="curl: (22) The requested URL returned error: 503",
        summary="a server failed",
    ),
    _outage(
        "gpu-unavailable",
        r"^NVIDIA-SMI has failed",
        r"^Failed to initialize NVML",
        r"^Unable to determine the device handle for GPU",
        r"^ROCk module is NOT loaded",
        r"^Unable to open /dev/kfd",
        r"GPU has fallen off the bus",
        r"uncorrectable ECC error encountered",
        r"nvidia-container-cli: (initialization|device) error",
        r"could not select device driver .* \[\[gpu\]\]",
        example="ROCk module is NOT loaded, possibly no GPU devices",
        summary="the GPU or its driver is not working",
    ),
    _outage(
        "host-service",
        r"Cannot connect to the Docker daemon",
        r"^E: Could not get lock /var/",
        example="E: Could not get lock /var/lib/dpkg/lock-frontend",
        summary="a service of the runner is not available",
    ),
)

# These are matched only against what a step was doing when it was stopped.
WAITS: Final = (
    _wait(
        "checkout-hang",
        r"^actions/checkout@",
        rf"{_LAUNCHER}git (\S+ )*(fetch|clone|ls-remote|submodule update|lfs pull){_ALONE}",
        r"^(remote: )?(Receiving|Counting|Compressing) objects: +\d\d?%",
        example="[command]/usr/bin/git -c protocol.version=2 fetch origin",
        summary="the checkout hung",
    ),
    _wait(
        "gpu-probe-hang",
        rf"{_LAUNCHER}((nvidia|rocm|amd|xpu)-smi|rocminfo|rocm_agent_enumerator|clinfo|sycl-ls){_ALONE}",
        rf"{_LAUNCHER}(\w+[-_])?(gpu[-_](check|probe|info|health)|check[-_]gpus?)\.(sh|py){_ALONE}",
        r"^ROCk module .*is loaded$",
        example="+ timeout 600 rocminfo",
        summary="the GPU check hung",
    ),
)
