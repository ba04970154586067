"""Faults of calls, as opposed to those of kernels."""

from drywarp.binary.items import stable_name
from drywarp.results.findings import Detail, Finding, Kind, Severity, Site, stable_id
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
    artifact, function, source = caller(call.client, call.request.caller)
    file, line = source or (None, None)
    return Finding(
        kind=kind,
        severity=severity,
        message=f"{call.name} {message}",
        fix=fix,
        id=stable_id(kind, stable_name(artifact), function, call.name),
        artifact=artifact,
        sites=(Site(role="call", instruction=call.name, function=function, file=file, line=line),),
        address=place,
        details=(Detail("seen", "1 time"),),
    )
