"""`clgen schema`: the spec format, for editors."""

import json

import typer


def command() -> None:
    """Print the JSON Schema of a spec, for editors.

    \b
    Example:
      clgen schema > clgen.schema.json
    """
    from clgen.spec import json_schema

    typer.echo(json.dumps(json_schema(), indent=2))
