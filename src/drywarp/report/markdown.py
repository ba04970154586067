"""The Markdown of reports. It is made in `system`, since a bump's pull request needs it too."""

from drywarp.system.markdown import block, code, table

__all__ = ["block", "code", "table"]
