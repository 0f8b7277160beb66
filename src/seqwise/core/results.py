"""What the results of all tasks have in common."""

import dataclasses
import json
from typing import Any

import orjson

_OPTIONAL = "optional"
_JSON_OPTIONS = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_PASSTHROUGH_DATETIME | orjson.OPT_SERIALIZE_NUMPY


def optional() -> Any:
    """A field that only some models or options fill. JSON leaves it out while it is None."""
    return dataclasses.field(default=None, metadata={_OPTIONAL: True})


@dataclasses.dataclass
class Result:
    def cells(self) -> dict[str, Any]:
        """The columns that this result adds to its row of a table."""
        return {"prediction": str(self)}

    def as_dict(self) -> dict[str, Any]:
        fields = self.__dataclass_fields__
        return {name: v for name, v in vars(self).items() if v is not None or _OPTIONAL not in fields[name].metadata}


def to_json(value: Any) -> str:
    try:
        return orjson.dumps(value, _as_builtin, _JSON_OPTIONS).decode()
    except orjson.JSONEncodeError:  # A user's own record may hold a huge number, or half of a surrogate pair.
        return json.dumps(value, default=_as_builtin, separators=(",", ":"))


def _as_builtin(value: Any) -> Any:
    """Results and their parts are objects, a named tuple is a list, and a spreadsheet's dates are text."""
    if dataclasses.is_dataclass(value):
        return value.as_dict() if isinstance(value, Result) else vars(value)
    return list(value) if isinstance(value, tuple) else str(value)
