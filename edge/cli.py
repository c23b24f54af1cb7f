"""What the two command lines share: finding a command, reporting errors, printing results.

A command is one module of a `commands` package. Its docstring is its help, and it defines
`add_arguments(parser)` and `run(args) -> exit status`.
"""

import argparse
import importlib
import json
import os
import pkgutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NoReturn, TextIO

from firmware_bridge import PenproofError

ERROR = 2
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"{self.prog}: {message} (see {self.prog} --help)\n")


def dispatch(program: str, package: str, argv: Sequence[str] | None) -> int:
    """Run the command of `package` that `argv` names, and return its exit status."""
    words = sys.argv[1:] if argv is None else list(argv)
    try:
        args = _parse(_parser(program, package, words[0] if words else ""), words)
        status = int(args.run(args))
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except PenproofError as error:
        cause = str(error)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    except MemoryError:
        cause = "out of memory"
    except Exception as error:
        # Python's own status for a crash is 1, which a caller would take for a reject.
        if sys.flags.dev_mode:
            raise
        cause = f"internal error, {type(error).__name__}: {error}"
    _flush_or_drop(sys.stdout)
    say(f"{program}: {' '.join(cause.split())}")
    return ERROR


def _parse(parser: argparse.ArgumentParser, words: list[str]) -> argparse.Namespace:
    """Help is a success only when nothing else was asked, since status 0 also means accept."""
    try:
        return parser.parse_args(words)
    except SystemExit as stop:
        asked_for_help = words[-1:] in (["-h"], ["--help"]) and _only_names(parser, words[:-1])
        if not (stop.code or asked_for_help):
            parser.exit(
                ERROR, f"{parser.prog}: nothing was done; put -- before a name such as -h\n"
            )
        raise


def _only_names(parser: argparse.ArgumentParser, words: list[str]) -> bool:
    """Whether the words name a command, or one of its actions, and hold no argument for it."""
    for word in words:
        choices = (action.choices for action in parser._actions)
        below = next((each for each in choices if each and word in each), None)
        if below is None:
            return False
        parser = below[word] if isinstance(below, Mapping) else parser
    return True


def _parser(program: str, package: str, chosen: str) -> argparse.ArgumentParser:
    commands = importlib.import_module(package)
    modules = {
        module.name.rstrip("_").replace("_", "-"): module.name
        for module in pkgutil.iter_modules(commands.__path__)
        if not module.name.startswith("_")
    }
    parser = _Parser(prog=program, description=commands.__doc__)
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    # Importing only the chosen command keeps a web server out of `verify`'s start-up time.
    for name in [chosen] if chosen in modules else modules:
        module = importlib.import_module(f"{package}.{modules[name]}")
        help_text = module.__doc__ or ""
        command = subparsers.add_parser(name, help=help_text.split("\n")[0], description=help_text)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as JSON")


def report(args: argparse.Namespace, facts: Mapping[str, object], text: str | None = None) -> None:
    """Print a result: `facts` under --json, otherwise `text` or else a line for each fact."""
    if args.json:
        print(json.dumps(facts, allow_nan=False))
    else:
        print(text or "\n".join(f"{name}: {value}" for name, value in facts.items()))


def report_done(args: argparse.Namespace, facts: Mapping[str, object], text: str) -> None:
    """Print the result of something that is stored, so the exit status must stay true to it."""
    with suppress(OSError, UnicodeError):
        report(args, facts, text)
        if _flush_or_drop(sys.stdout):
            return
    _flush_or_drop(sys.stdout)
    say("it is done and in the audit log, but its result could not be written")


def say(message: str) -> None:
    """Tell the user something that is not the command's result."""
    with suppress(OSError):
        print(message, file=sys.stderr)
    _flush_or_drop(sys.stderr)


def _flush_or_drop(stream: TextIO) -> bool:
    """Say whether the stream took all of it. If not, Python must not fail on it again at exit."""
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return False
    return True
