"""Resolves settings with the user's own maester/config.py, in the Python that would run submit.py."""

from __future__ import annotations

import contextlib
import enum
import importlib
import io
import json
import os
import re
import sys
import traceback
from collections.abc import Iterator
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import PydanticSerializationError
from pydantic_settings import BaseSettings, EnvSettingsSource, InitSettingsSource, SettingsConfigDict, SettingsError

Json = dict[str, Any]

SWITCHES = ("dry_run", "validate_only")
HAS_KEBAB_CASE = "cli_kebab_case" in SettingsConfigDict.__annotations__


def answer(request: Json) -> Json:
    """The request and the reply are described in config-class.ts."""
    sys.argv = ["submit.py"]
    sys.path.insert(0, os.getcwd())
    # Python would take a cached copy for the file after a second edit in the same second.
    sys.dont_write_bytecode = True
    ignored = ignore_bare_variables()
    try:
        config_class = importlib.import_module("maester.config").Config
        keys = dict(keys_of(submit_class(config_class, {})))
        switches = {key for key, annotation in keys.items() if annotation is bool}
        results = [resolve(config_class, run, switches, request["fields"]) for run in request["runs"]]
        help_text = help_of(config_class) if request["help"] else ""
    except ModuleNotFoundError as error:
        return {"failure": "module", "python": sys.executable, "detail": error.name}
    except (Exception, SystemExit) as error:
        return {"failure": "raised", "python": sys.executable, "detail": trace_of(error)}
    return {"keys": list(keys), "ignored": sorted(ignored), "help": help_text, "results": results}


def ignore_bare_variables() -> set[str]:
    """A nested BaseSettings would take any variable that is named like a field. The set fills with those names."""
    ignored: set[str] = set()
    read = EnvSettingsSource.__call__

    def read_without_bare(source: Any) -> Json:
        owner = source.settings_cls
        if type(source) is EnvSettingsSource and not source.env_prefix and owner.__module__.startswith("maester."):
            # An alias names its variable on purpose.
            bare = {name.lower() for name, field in owner.model_fields.items() if field.validation_alias is None}
            ignored.update(name for name in os.environ if name.lower() in bare)
            source.env_vars = {name: text for name, text in source.env_vars.items() if name.lower() not in bare}
        return read(source)

    EnvSettingsSource.__call__ = read_without_bare
    return ignored


def submit_class(config_class: Any, file: Json) -> Any:
    """Flags beat the file, which beats the variables and any source that config.py adds."""

    class Submit(config_class):
        model_config = SettingsConfigDict(
            env_prefix="SUBMIT_",
            env_nested_delimiter=config_class.model_config.get("env_nested_delimiter") or "__",
            cli_prog_name="sortie compat maester",
            cli_exit_on_error=False,
            cli_kebab_case=True,
        )

        dry_run: bool = False
        validate_only: bool = False

        @classmethod
        def settings_customise_sources(cls, settings_cls: type[BaseSettings], **sources: Any) -> tuple[Any, ...]:
            others = super().settings_customise_sources(settings_cls, **sources)
            return (InitSettingsSource(settings_cls, file), *others)

    return Submit


def keys_of(model: Any, outer: tuple[Any, ...] = ()) -> Iterator[tuple[str, Any]]:
    """Each dotted key, with its type."""
    for name, field in model.model_fields.items():
        yield name, field.annotation
        for inner in (field.annotation, *get_args(field.annotation)):
            is_model = get_origin(inner) is None and isinstance(inner, type) and issubclass(inner, BaseModel)
            if is_model and inner not in outer:
                yield from ((f"{name}.{key}", kind) for key, kind in keys_of(inner, (*outer, inner)))


def help_of(config_class: Any) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as text, contextlib.suppress(SystemExit):
        submit_class(config_class, {})(_cli_parse_args=["--help"])
    return text.getvalue()


def resolve(config_class: Any, run: Json, switches: set[str], fields: list[str]) -> Json:
    if config_class.model_config.get("cli_implicit_flags"):
        switches = set()
    try:
        given = submit_class(config_class, json.loads(run["file"]))(_cli_parse_args=respelled(run["args"], switches))
    except ValidationError as error:
        return {"refusal": "invalid", "faults": faults_of(error)}
    except SettingsError as error:
        return {"refusal": "flags" if "parsing CLI" in str(error) else "unparsed", "detail": str(error)}

    try:
        data = json.loads(given.model_dump_json(exclude=set(SWITCHES) - set(config_class.model_fields)))
    except PydanticSerializationError:
        return {"refusal": "unwritable", "faults": list(serializer_faults(given))}
    if isinstance(data.get("dump_dir"), str):
        # The trainer and Slurm would each make a folder named ~.
        data["dump_dir"] = os.path.expanduser(data["dump_dir"])
    try:
        # As the trainer will load it.
        config = config_class(**data)
    except ValidationError as error:
        return {"refusal": "unwritable", "faults": faults_of(error)}
    text = config.model_dump_json(indent=2)
    values = {**json.loads(text, parse_constant=str), **{name: getattr(given, name) for name in SWITCHES}}
    return {"configJson": text, "values": values, "fields": dict(formatted(config, fields))}


def respelled(args: list[str], switches: set[str]) -> list[str]:
    """Branches spell flags with - or with _, so both are taken. A boolean's flag alone means true."""
    words = []
    for index, word in enumerate(args):
        is_alone = index + 1 == len(args) or args[index + 1].startswith("--")
        flag = re.fullmatch(r"--([\w.-]+)(=.*)?", word, re.DOTALL)
        if flag:
            key = flag[1].replace("-", "_")
            value = flag[2] or ("=true" if key in switches and is_alone else "")
            word = f"--{key.replace('_', '-') if HAS_KEBAB_CASE else key}{value}"
        words.append(word)
    return words


def formatted(config: Any, fields: list[str]) -> Iterator[tuple[str, str]]:
    """The text of each field of the template that the settings can fill."""
    values = {name: value.value if isinstance(value, enum.Enum) else value for name, value in config}
    for field in fields:
        with contextlib.suppress(LookupError, AttributeError, TypeError, ValueError):
            yield field, f"{{{field}}}".format(**values)


def faults_of(error: ValidationError) -> list[Json]:
    return [
        {"path": [str(part) for part in fault["loc"]], "type": fault["type"], "message": fault["msg"]}
        for fault in error.errors()
    ]


def serializer_faults(given: Any) -> Iterator[Json]:
    """pydantic's own error does not name the key."""
    for name, _ in given:
        try:
            given.model_dump_json(include={name})
        except PydanticSerializationError as error:
            yield {"path": [name], "type": "serializer", "message": str(error)}


def trace_of(error: BaseException) -> str:
    """Only the frames of the user's package."""
    package = os.path.join(os.getcwd(), "maester", "")
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(package)]
    return "".join([*traceback.format_list(frames), *traceback.format_exception_only(type(error), error)]).rstrip()
