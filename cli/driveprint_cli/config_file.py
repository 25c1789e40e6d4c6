"""`--config FILE`: a command's options in TOML, which keeps secrets off the command line."""

import argparse
import difflib
import tomllib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from driveprint.errors import DriveprintError
from driveprint.recordings.text import decode_text

_MOST_BYTES = 1 << 20


def add_config_option(parser: argparse.ArgumentParser, written_for: str | None = None) -> None:
    """If the file is `written_for` another command, the options that this one lacks are skipped."""
    whose = f"the options of `{written_for}`" if written_for else "more options"
    parser.add_argument("--config", type=Path, metavar="FILE", help=f"read {whose} from TOML")
    parser.set_defaults(config_words=partial(_words, parser, strict=not written_for))


def _words(
    parser: argparse.ArgumentParser, typed: argparse.Namespace, *, strict: bool
) -> Iterator[str]:
    """The file's options as arguments, but for those that were `typed`."""
    path: Path = typed.config
    actions = {flag[2:]: action for action in parser._actions for flag in action.option_strings}
    actions = {name: each for name, each in actions.items() if name not in ("", "config", "help")}
    for key, value in _read(path).items():
        if (action := actions.get(name := key.lower().replace("_", "-"))) is None:
            if strict:
                raise DriveprintError(f"{path}: {_unknown(name, value, list(actions))}")
        elif getattr(typed, action.dest) == action.default:
            yield from _option(path, name, action, value)


def _option(path: Path, name: str, action: argparse.Action, value: object) -> Iterator[str]:
    """No message quotes a value, since it may be a secret."""
    if action.nargs == 0:
        if not isinstance(value, bool):
            raise DriveprintError(f"{path}: {name} is true or false, without quotes")
        yield from [f"--{name}"] * value
        return
    values = value if isinstance(value, list) else [value]
    if any(isinstance(each, bool | list | dict) for each in values):
        raise DriveprintError(f'{path}: {name} takes a text or a number, as in {name} = "..."')
    if not isinstance(action, argparse._AppendAction):
        values = [",".join(map(str, values))]
    for each in values:
        if action.type is Path:
            each = path.parent / Path(str(each)).expanduser()
        yield f"--{name}={each}"


def _unknown(name: str, value: object, known: Sequence[str]) -> str:
    if isinstance(value, dict):
        return f"write each option at the top, without the section [{name[:40]}]"
    likely = difflib.get_close_matches(name, known, 1)
    advice = f"did you mean {likely[0]}?" if likely else "its keys are the options in --help"
    return f"there is no option {name[:40]!r}; {advice}"


def _read(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as file:
            if len(content := file.read(_MOST_BYTES + 1)) > _MOST_BYTES:
                raise DriveprintError(f"{path}: this is too large for a file of options")
        return tomllib.loads(decode_text(content))
    except (ValueError, RecursionError) as error:
        raise DriveprintError(
            f'{path}: {error}; write an option a line, as in notify = "ntfys://ntfy.sh/TOPIC"'
        ) from None
