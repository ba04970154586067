"""`drywarp schema`."""

import json

import click

from drywarp.adopt.schema.derive import manifest_schema
from drywarp.cli.output import Output, json_option


@click.command("schema")
@json_option
def command(*, as_json: bool) -> int:
    """Print the JSON Schema of drywarp.toml, for editors.

    Save it as drywarp.schema.json, and start the manifest with the line "#:schema ./drywarp.schema.json".
    """
    schema = manifest_schema()
    return Output(as_json=as_json).show_text(json.dumps(schema, indent=2), {"json_schema": schema})
