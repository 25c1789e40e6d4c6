"""Commands and their subcommands. A command's module is imported only when it is asked for."""

import argparse
import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NoReturn

BAD_INPUT = 2

Configure = Callable[[argparse.ArgumentParser], None]


class Parser(argparse.ArgumentParser):
    """`prepare` adds its options, and runs only if the parser is used."""

    prepare: Configure | None = None

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        if self.prepare:
            self.prepare(self)
        parsed, rest = super().parse_known_args(args, namespace)
        if "config_words" in parsed and "--config" in self._option_string_actions and parsed.config:
            parsed, rest = super().parse_known_args(
                [*parsed.config_words(parsed), *args], namespace
            )
        # argparse ends a list of recordings at the first option.
        if hasattr(parsed, "recordings") and not any(word.startswith("-") for word in rest):
            parsed.recordings, rest = [*parsed.recordings, *rest], []
        if rest:
            self.error(f"unrecognized arguments: {' '.join(rest)}")
        return parsed, rest

    def error(self, message: str) -> NoReturn:
        self.exit(BAD_INPUT, f"{self.prog}: {message}; see {self.prog} --help\n")


class Commands:
    """The chosen command's function is stored as `dest`. `listed` puts the commands in --help."""

    def __init__(
        self, parser: argparse.ArgumentParser, dest: str = "run", *, listed: bool = True
    ) -> None:
        self._dest = dest
        self._parsers = parser.add_subparsers(
            title="commands",
            prog=parser.prog,
            metavar="COMMAND",
            help=None if listed else argparse.SUPPRESS,
            required=True,
            parser_class=Parser,
        )

    def add(
        self, name: str, run: Callable[[argparse.Namespace], object] | None, summary: str
    ) -> Parser:
        command = self._parsers.add_parser(name, help=summary, description=summary)
        command.set_defaults(**{self._dest: run})
        return command

    def add_modules(self, package: str, summaries: Mapping[str, str], *shared: Configure) -> None:
        """Each module has `configure(parser)`, and either `run(args)` or commands of its own."""

        def prepare(name: str, command: argparse.ArgumentParser) -> None:
            module = importlib.import_module(f"{package}.{name}")
            command.set_defaults(**{self._dest: getattr(module, "run", None)})
            for configure in (module.configure, *shared):
                configure(command)

        for name, summary in summaries.items():
            self.add(name, None, summary).prepare = partial(prepare, name)
