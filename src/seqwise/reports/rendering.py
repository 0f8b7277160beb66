"""Fill in the templates. They escape every value, and are the only way that a user's text reaches a page."""

import numbers
from functools import cache
from typing import Any

import jinja2
import numpy as np


def render(template: str, **context: Any) -> bytes:
    """Return a page as UTF-8, from the template of this name in `templates/`."""
    page = _environment().get_template(template).render(context)
    return page.encode(errors="replace")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("seqwise.reports"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.filters["format_number"] = _format_number
    environment.filters["type_name"] = _type_name
    return environment


def _format_number(value: float | np.number) -> str:
    magnitude = abs(float(value))
    if isinstance(value, numbers.Integral) or magnitude >= 1000:
        return f"{value:,.0f}"
    if magnitude < 10:
        return f"{value:.3f}"
    return f"{value:.1f}"


def _type_name(value: object) -> str:
    return type(value).__name__
