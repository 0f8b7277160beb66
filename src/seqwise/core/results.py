"""What the results of all tasks have in common."""

import dataclasses
import json
from typing import Any

import orjson

_OPTIONAL = "optional"
_JSON_OPTIONS = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_SERIALIZE_NUMPY


def optional() -> Any:
    """Return a field that only some models or options fill. JSON leaves it out while it is None."""
    return dataclasses.field(default=None, metadata={_OPTIONAL: True})


@dataclasses.dataclass
class Result:
    def cells(self) -> dict[str, Any]:
        """Return the columns that this result adds to its row of a table."""
        return {"prediction": str(self)}

    def as_dict(self) -> dict[str, Any]:
        """Return the fields by name, without the optional ones that are not filled."""
        values = {}
        for name, value in vars(self).items():
            if value is not None or _OPTIONAL not in self.__dataclass_fields__[name].metadata:
                values[name] = value
        return values


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value, _as_builtin, _JSON_OPTIONS).decode()
    except orjson.JSONEncodeError:  # A user's own record may hold a huge number, or half of a surrogate pair.
        return json.dumps(value, default=_as_builtin, separators=(",", ":"))


def _as_builtin(value: Any) -> Any:
    """Convert a result or its part to a dict, a named tuple to a list, and a spreadsheet's date to text."""
    if dataclasses.is_dataclass(value):
        return value.as_dict() if isinstance(value, Result) else vars(value)
    return list(value) if isinstance(value, tuple) else str(value)
