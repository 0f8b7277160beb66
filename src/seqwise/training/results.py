"""What the results of all tasks have in common."""

import dataclasses
from typing import Any

import orjson

_OPTIONAL = "optional"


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


def plain(value: Any) -> Any:
    """For JSON. Results and their parts are objects; a spreadsheet's dates are text."""
    return (
        value.as_dict() if isinstance(value, Result) else vars(value) if dataclasses.is_dataclass(value) else str(value)
    )


def json_bytes(value: Any) -> bytes:
    """For results, in a tenth of the standard library's time. A note is a named tuple, which orjson leaves to us."""
    options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY
    return orjson.dumps(value, lambda part: list(part) if isinstance(part, tuple) else plain(part), options)
