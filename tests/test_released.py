"""What a release offered stays. After a release, `python -m tests.test_released` adds what is new to released.txt."""

import inspect
from pathlib import Path

from typer.main import get_command

import memkeel
from memkeel.cli.app import app
from memkeel.config import Config
from memkeel.integrations import langgraph, mem0
from memkeel.server.api.app import create_api
from memkeel.server.api.engine import Engine

RELEASED = Path(__file__).with_name("released.txt")


def arguments(name, function):
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        is_positional = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        if parameter.name != "self":
            yield f"{name}({parameter.name}{f' at {place}' * is_positional})"


def library():
    for module in (memkeel, langgraph, mem0):
        for name in module.__all__:
            kind = getattr(module, name)
            yield from (name, *(f"{name}.{field}" for field in getattr(kind, "__dataclass_fields__", ())))
            for method, function in inspect.getmembers(kind, inspect.isfunction):
                is_written_here = "memkeel" in function.__code__.co_filename
                if is_written_here and (method == "__init__" or not method.startswith("_")):
                    yield from arguments(f"{name}.{method}", function)


def commands(name, command):
    yield name
    yield from (f"{name} {flag}" for parameter in command.params for flag in parameter.opts)
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(f"{name} {word}", inner)


def routes():
    document = create_api(Engine("never-opened.db", Config())).openapi()
    return (f"{method.upper()} {path}" for path, methods in document["paths"].items() for method in methods)


def offered():
    return {*library(), *commands("memkeel", get_command(app)), *routes()}


def released():
    return set(RELEASED.read_text("utf-8").splitlines())


def test_every_released_name_argument_flag_and_route_is_still_there():
    assert len(released()) > 100
    assert released() - offered() == set()


if __name__ == "__main__":
    RELEASED.write_text("".join(f"{line}\n" for line in sorted(released() | offered())), "utf-8")
