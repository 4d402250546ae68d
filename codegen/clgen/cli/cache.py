"""`clgen cache`."""

import json
from typing import Annotated

import typer

from clgen.cli.options import JsonOption

app = typer.Typer(rich_markup_mode=None)


@app.callback(invoke_without_command=True)
def cache(context: typer.Context, as_json: JsonOption = False) -> None:
    """Inspect and prune the cache of generated sources and device binaries.

    CLGEN_CACHE_DIR moves the cache, and CLGEN_CACHE_MAX_MB sets its size cap. Tuning records are
    not part of it.
    """
    if context.invoked_subcommand is None:
        info(as_json)


@app.command()
def info(as_json: JsonOption = False) -> None:
    """Show where the cache is and what it holds. This is the default."""
    from clgen.runtime import cache

    entries = cache.entries()
    sizes = {kind: [each.bytes for each in entries if each.kind == kind] for kind in cache.KINDS}
    limit = cache.max_bytes()
    if as_json:
        kinds = {kind: {"entries": len(each), "bytes": sum(each)} for kind, each in sizes.items()}
        report = {"directory": str(cache.directory()), "max_bytes": limit, "kinds": kinds}
        typer.echo(json.dumps(report, indent=2))
        return
    typer.echo(f"directory: {cache.directory()}")
    for kind, each in sizes.items():
        typer.echo(f"{kind + ':':10} {len(each)} ({sum(each) / cache.MEGABYTE:.1f} MB)")
    typer.echo(f"size cap:  {limit // cache.MEGABYTE} MB")


@app.command()
def prune(
    max_mb: Annotated[
        int | None,
        typer.Option(min=0, metavar="MB", help="The size to shrink to. Default: the size cap."),
    ] = None,
) -> None:
    """Remove the least recently used entries until the cache is small enough."""
    from clgen.runtime import cache
    from clgen.spec.errors import SpecError

    limit = cache.max_bytes() if max_mb is None else max_mb * cache.MEGABYTE
    removed = cache.prune(limit)
    freed = sum(entry.bytes for entry in removed) / cache.MEGABYTE
    typer.echo(f"Removed {len(removed)} entries ({freed:.1f} MB) from {cache.directory()}")
    if sum(entry.bytes for entry in cache.entries()) > limit:
        raise SpecError(
            f"some entries in {cache.directory()} could not be removed; is it writable?"
        )


@app.command()
def clear() -> None:
    """Remove all entries."""
    prune(max_mb=0)
