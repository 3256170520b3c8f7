"""What all commands share: options, output as text or JSON, and exit codes."""

import glob
import inspect
import os
import sys
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, fields, is_dataclass
from functools import wraps
from typing import Annotated, Any

import typer

from .. import __version__, set_threads
from ..errors import InputError, InputWarning
from ..io.tables import json_text
from ..io.text import natural_key
from .terminal import complain

FAILURE, BAD_INPUT, PART_FAILED, INTERRUPTED = 1, 2, 3, 130

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _top(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Tell materials apart by their 3-D surface, whatever the light or the rotation.

    Start with: rakelight demo
    """
    if version or context.invoked_subcommand is None:
        print(f"rakelight {__version__}" if version else context.get_help())
        raise typer.Exit


@dataclass
class Outcome:
    """What a command found: for programs, and for people."""

    data: dict[str, Any]
    text: list[str] = field(default_factory=list)
    exit_code: int = 0


@dataclass(frozen=True)
class _Common:
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False
    threads: Annotated[int | None, typer.Option(help="Use this many threads.", show_default="all")] = None


def command(function: Callable[..., Outcome]) -> Callable[..., None]:
    """Adds the common options and prints the outcome. A dataclass parameter is a group of options."""
    own = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in own.items() if is_dataclass(each.annotation)
    }
    parameters = [each for name, each in own.items() if name not in groups]
    for group in *groups.values(), _Common:
        parameters += inspect.signature(group).parameters.values()

    @wraps(function)
    def wrapper(**given: Any) -> None:
        def collected(group: Any) -> Any:
            return group(**{each.name: given.pop(each.name) for each in fields(group)})

        common, heard = collected(_Common), []
        if common.threads is not None:
            set_threads(common.threads)

        def hear(message: Warning | str, *_: object) -> None:
            if str(message) not in heard:
                heard.append(str(message))
                complain(f"warning: {message}")

        with warnings.catch_warnings():
            warnings.simplefilter("always", InputWarning)
            warnings.showwarning = hear  # type: ignore[assignment]
            options = {name: collected(group) for name, group in groups.items()}
            outcome = function(**given, **options)
        sys.stdout.write(
            json_text({**outcome.data, "warnings": heard})
            if common.json
            else "".join(f"{line}\n" for line in outcome.text)
        )
        sys.stdout.flush()
        raise typer.Exit(outcome.exit_code)

    keywords = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in keywords}
    del wrapper.__wrapped__
    return wrapper


def with_wildcards_expanded(arguments: list[str]) -> list[str]:
    """As a Unix shell would. Only * and ? count: they are in no file's name on Windows, and [ may be."""
    expanded = []
    for argument in arguments:
        has_wildcard = "*" in argument or "?" in argument
        matches = glob.glob(argument.replace("[", "[[]")) if has_wildcard else []  # noqa: PTH207
        expanded += sorted(matches, key=natural_key) or [argument]
    return expanded


def run(arguments: list[str]) -> int:
    """Runs one command line and returns its exit code."""
    for stream in sys.stdout, sys.stderr:
        getattr(stream, "reconfigure", lambda errors: None)(errors="backslashreplace")
    try:
        return app(arguments, prog_name="rakelight", standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILURE
    except InputError as error:
        message, code = str(error), BAD_INPUT
    except typer.TyperException as error:
        message, code = f"{getattr(error, 'format_message', error.__str__)()} See --help.", BAD_INPUT
    except MemoryError:
        message, code = "the memory ran out; use fewer or smaller images", FAILURE
    except OSError as error:
        message, code = str(error), FAILURE
    complain(f"error: {message}")
    if "--json" in arguments:
        sys.stdout.write(json_text({"error": message}))
    return code
