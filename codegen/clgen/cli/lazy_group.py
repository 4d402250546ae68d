"""Command groups that set up only the command that is asked for, to start quickly."""

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import typer
from typer.core import TyperGroup
from typer.main import get_group

Command: TypeAlias = Callable[..., None] | typer.Typer


def lazy_group(summaries: Mapping[str, str], load: Callable[[str], Command]) -> type[TyperGroup]:
    """A group whose commands come from `load(name)`, and whose help lists `summaries`."""

    class Group(TyperGroup):
        def __init__(self, **settings: Any) -> None:
            settings["commands"] = dict.fromkeys(summaries)  # Typer suggests these for a typo.
            super().__init__(**settings)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            with formatter.section("Commands"):
                formatter.write_dl(list(summaries.items()))

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            name = cmd_name.replace("-", "_")
            if name not in summaries:
                return None
            holder = typer.Typer(rich_markup_mode=None, add_completion=False)
            command = load(name)
            if isinstance(command, typer.Typer):
                holder.add_typer(command, name=name)
            else:
                holder.command(name)(command)
            return get_group(holder).commands[name]

    return Group
