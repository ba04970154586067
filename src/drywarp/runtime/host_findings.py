"""Faults of calls, as opposed to those of kernels."""

from drywarp.results.findings import Detail, Finding, Kind, Severity, stable_id
from drywarp.runtime.callers import caller
from drywarp.runtime.context import Call


def host_finding(
    call: Call,
    kind: Kind,
    message: str,
    fix: str,
    place: str | None = None,
    severity: Severity = Severity.ERROR,
) -> Finding:
    """`message` goes on from the call's name."""
    origin = caller(call.client, call.request.caller)
    return Finding(
        kind=kind,
        severity=severity,
        message=f"{call.name} {message}",
        fix=fix,
        id=stable_id(kind, origin.identity(call.name)),
        artifact=origin.artifact,
        sites=(origin.site("call", call.name),),
        address=place,
        details=(Detail("seen", "1 time"),),
    )
