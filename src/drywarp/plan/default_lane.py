"""The lane that a command takes when it is given none."""

from msgspec.structs import replace

from drywarp.manifest.records import Manifest
from drywarp.plan.select import Request


def with_default_lane(manifest: Manifest, request: Request) -> Request:
    """What is asked for by name is planned, whichever lanes it is in."""
    lane = manifest.plan.default_lane
    if lane is None or request.lane is not None or request.names or request.profiles or request.jobs:
        return request
    named = (target for name, target in manifest.targets.items() if name in request.targets)
    if any(target.lanes is not None and lane not in target.lanes for target in named):
        return request
    return replace(request, lane=lane)
