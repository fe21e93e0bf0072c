"""How an option is declared, and how a set of them is built from a user's values."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from evaltrack._errors import InputError, examples, suggest
from evaltrack._options import values

Options = TypeVar("Options")


@dataclass(frozen=True)
class Declaration:
    """One option: how its value is converted, and how its help shows it."""

    convert: values.Converter
    group: str
    metavar: str
    help: str
    repeatable: bool
    names_file: bool
    endings: tuple[str, ...] | None  # of a file that is written; empty for any

    @property
    def is_input(self) -> bool:
        return self.names_file and self.endings is None

    @property
    def is_switch(self) -> bool:
        return self.convert is values.truth


def option(
    group: str,
    metavar: str,
    help: str,
    convert: values.Converter = values.text,
    default: Any = None,
    *,
    names_file: bool = False,
    endings: tuple[str, ...] | None = None,
) -> Any:
    """A dataclass field. A default of `()` makes the option repeatable."""
    declaration = Declaration(convert, group, metavar, help, default == (), names_file, endings)
    return dataclasses.field(default=default, metadata={"option": declaration})


def switch(group: str, help: str) -> Any:
    return option(group, "", help, values.truth, False)


def operand(help: str, *, many: bool = False, names_file: bool = False) -> Any:
    """A dataclass field for a word of the command line that has no flag."""
    declaration = Declaration(values.text_or_object, "", "", help, many, names_file, None)
    return dataclasses.field(metadata={"operand": declaration})


def declarations(options_class: Any, kind: str = "option") -> dict[str, Declaration]:
    """The class's options by name or, with the `kind` "operand", its operands."""
    fields = dataclasses.fields(options_class)
    return {field.name: field.metadata[kind] for field in fields if kind in field.metadata}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def build(options_class: type[Options], given: Mapping[str, Any], **others: Any) -> Options:
    """The options, checked and converted. None means the default. `others` pass as they are."""
    declared = declarations(options_class)
    converted = {}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name not in declared:
            raise InputError(f"There is no option {key!r}. {suggest(name, declared)}")
        if value is not None:
            converted[name] = _convert(name, declared[name], value)
    return options_class(**converted, **others)


def _convert(name: str, declaration: Declaration, value: Any) -> Any:
    def one(item: Any) -> Any:
        try:
            return declaration.convert(item)
        except ValueError as error:
            raise InputError(f"{flag(name)} cannot be {examples([item])}. {error}") from None

    if not declaration.repeatable:
        return one(value)
    if isinstance(value, Mapping):
        value = [
            (str(key), item) if declaration.names_file else f"{key}={item}"
            for key, item in value.items()
        ]
    elif isinstance(value, str) or not hasattr(value, "__iter__") or _is_table(value, declaration):
        value = [value]
    return tuple(one(item) for item in value)


def _is_table(value: Any, declaration: Declaration) -> bool:
    return declaration.names_file and not isinstance(value, list | tuple)
