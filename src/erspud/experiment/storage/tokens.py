"""A name with options as one word of a path, such as `student-t+df=3`, and back."""

import json
from collections.abc import Mapping
from functools import cache
from typing import Any
from urllib.parse import quote, unquote


def encode(name: str, options: Mapping[str, Any] | None = None) -> str:
    words = [
        f"{quote(key, safe='')}={_encode_value(value)}" for key, value in sorted((options or {}).items())
    ]
    return "+".join([quote(name, safe="@"), *words])


def decode(token: str) -> tuple[str, dict[str, Any]]:
    pairs = (word.split("=") for word in token.split("+")[1:])
    return name_of(token), {unquote(key): _decode_value(unquote(value)) for key, value in pairs}


@cache
def name_of(token: str) -> str:
    return unquote(token.partition("+")[0])


def is_users(token: str) -> bool:
    """Whether it names a user's file, whose digest then follows an @."""
    return "@" in name_of(token)


def as_choice(token: str) -> str | dict[str, Any]:
    """A law or a kind of dictionary as `erspud.sample` takes it."""
    name, options = decode(token)
    return {"name": name, **options} if options else name


def title(name: str, options: Mapping[str, Any]) -> str:
    """For people: `student-t(df=3)`."""
    return f"{name}({', '.join(f'{key}={value}' for key, value in options.items())})" if options else name


def _encode_value(value: Any) -> str:
    # Text stays bare unless it would read back as something else.
    bare = isinstance(value, str) and _decode_value(value) == value
    return quote(value if bare else json.dumps(value, sort_keys=True, separators=(",", ":")), safe="")


def _decode_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
