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
        goes_to_command = False

        def __init__(self, **settings: Any) -> None:
            settings["commands"] = dict.fromkeys(summaries)  # Typer suggests these for a typo.
            super().__init__(**settings)

        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            self.goes_to_command = bool(args) and args[0] in summaries
            return super().parse_args(ctx, args)

        def get_params(self, ctx: Any) -> list[Any]:
            # Typer loads pydantic to read even an absent option, which doubles the time of help.
            return [] if self.goes_to_command else super().get_params(ctx)

        def format_commands(self, ctx: Any, formatter: Any) -> None:
            with formatter.section("Commands"):
                formatter.write_dl(list(summaries.items()))

        def get_command(self, ctx: Any, cmd_name: str) -> Any:
            name = cmd_name.replace("-", "_")
            if name not in summaries:
                return None
            holder = typer.Typer(rich_markup_mode=None)
            command = load(name)
            if isinstance(command, typer.Typer):
                holder.add_typer(command, name=name)
            else:
                holder.command(name)(command)
            return get_group(holder).commands[name]

    return Group
