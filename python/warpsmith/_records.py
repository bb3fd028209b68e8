"""Makes dataclasses of the engines' JSON."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

R = TypeVar("R", bound="DataclassInstance")


def record(kind: type[R], json: dict[str, Any], **others: object) -> R:
    """Takes the keys that `kind` has fields for. `others` come in their place, or besides."""
    values = json | others
    return kind(**{field.name: values[field.name] for field in dataclasses.fields(kind) if field.name in values})
