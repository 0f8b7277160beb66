"""Messages are written with flags, such as `--learning-rate`. Here those become keywords for a Python caller.

A message may also hold a user's path or text, which must stay as it is even if it looks like a flag. So a flag is
changed only where the words around it are one of the string literals in Seqwise's own code.
"""

import contextlib
import functools
import logging
import re
import sys
from collections.abc import Iterator
from typing import Any

_FLAG = r"(?<![\w-])(?:--[a-z]+(?:-[a-z]+)*|-n)(?![\w-])"
_QUOTED = r"""(?<![\w`])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`\n]*`)(?!\w)"""
# What may follow a flag as its value: a number, or a choice such as that in `--method glove`.
_NUMBER = r" (?P<number>\d+(?:\.\d+)?(?:e[-+]\d+)?)\b"
_CHOICE = r" (?!is\b)(?P<choice>[a-z]+)\b"
_FLAGS_WITH_CHOICES = ("--chinese", "--device", "--kind", "--loss", "--method", "--time-column")
_IRREGULAR = {"--from": "from_model", "--force": "force=True", "--resume": "resume=True"}
# A literal that is just a flag is put into sentences such as "--top-k is 0." and "Give --text-column."
_BEFORE_LONE_FLAG = r"(\b[Gg]ive|, but \d+) $"
_COMMAND_PACKAGES = ("seqwise.cli", "seqwise.server")  # Their flags have no keywords.

_is_command_line = False


@contextlib.contextmanager
def naming_flags() -> Iterator[None]:
    """Leave flags as they are in every thread's messages, while a command runs."""
    global _is_command_line
    before = _is_command_line
    _is_command_line = True
    try:
        yield
    finally:
        _is_command_line = before


def flag(keyword: str) -> str:
    return "--" + keyword.replace("_", "-")


def option_name(keyword: str) -> str:
    """Return a setting's name as the caller writes it."""
    return flag(keyword) if _is_command_line else f"`{keyword}`"


def for_caller(message: str) -> str:
    """Return a message with flags for the command line, or with keywords for Python."""
    return message if _is_command_line else with_keywords(message)


def with_keywords(message: str) -> str:
    """Return a message with a keyword in place of each flag that Seqwise wrote."""
    flags = list(re.finditer(_FLAG, message))
    if not flags:
        return message
    literals = _own_literals()
    quotations = [range(*match.span()) for match in re.finditer(_QUOTED, message)]
    result = message
    for match in reversed(flags):  # From the end, so that earlier positions hold.
        is_quoted = any(match.start() in quotation for quotation in quotations)
        if not is_quoted and _is_own(match, literals):
            result = _replace(match[0], before=result[: match.start()], after=result[match.end() :])
    return result


def _replace(flag: str, before: str, after: str) -> str:
    keyword = _IRREGULAR.get(flag, flag.lstrip("-").replace("-", "_"))
    number = re.match(_NUMBER, after)
    choice = re.match(_CHOICE, after)
    if flag == "--from" and before.lower().endswith("the ") and after.startswith(" model"):
        before = before[: -len("the ")]
        after = after.removeprefix(" model")
    elif number:
        keyword += f"={number['number']}"
        after = after[number.end() :]
    elif after.startswith(" FILE"):
        after = after.removeprefix(" FILE")
    elif choice and flag in _FLAGS_WITH_CHOICES:
        keyword += f'="{choice["choice"]}"'
        after = after[choice.end() :]
    return f"{before}`{keyword}`{after}"


def _is_own(match: re.Match[str], literals: set[str]) -> bool:
    """Return whether this flag in a message came from one of the `literals`."""
    before = match.string[: match.start()]
    after = match.string[match.end() :]
    if match[0] in literals:
        starts_sentence = not before or before.endswith((": ", ". ", "\n"))
        if starts_sentence and after.startswith(" is "):
            return True
        if re.search(_BEFORE_LONE_FLAG, before) and re.match(r"\.( |$)| FILE", after):
            return True
    for literal in literals - {match[0]}:
        for own in re.finditer(re.escape(match[0]), literal):
            if before.endswith(literal[: own.start()]) and after.startswith(literal[own.end() :]):
                return True
    return False


def _own_literals() -> set[str]:
    names = [name for name in list(sys.modules) if name.startswith("seqwise.") and name != __name__]
    return {text for name in names if not name.startswith(_COMMAND_PACKAGES) for text in _literals_in_module(name)}


@functools.cache
def _literals_in_module(name: str) -> list[str]:
    """Return a module's string literals that hold a flag. Each fixed part of an f-string is one."""
    loader: Any = getattr(sys.modules[name], "__loader__", None)
    try:
        waiting = [loader.get_code(name)]
    except (AttributeError, ImportError, OSError, SyntaxError):  # The message is still useful with its flags.
        return []
    literals = []
    while waiting:
        constant = waiting.pop()
        if isinstance(constant, tuple):
            waiting += constant
        elif hasattr(constant, "co_consts"):
            waiting += constant.co_consts
        elif isinstance(constant, str) and re.search(_FLAG, constant):
            literals.append(constant)
    return literals


class KeywordHandler(logging.Handler):
    """Rewrites each note on its way to the program's own handlers. A note's arguments are left as they are."""

    def emit(self, record: logging.LogRecord) -> None:
        if isinstance(record.msg, str):
            record.msg = for_caller(record.msg)
        # Python prints warnings itself only if it finds no handler, and it has found this one.
        last_resort = logging.lastResort
        if last_resort and record.levelno >= last_resort.level and self._is_only_handler(record.name):
            last_resort.handle(record)

    def _is_only_handler(self, name: str) -> bool:
        logger: logging.Logger | None = logging.getLogger(name)
        while logger:
            if any(handler is not self for handler in logger.handlers):
                return False
            logger = logger.parent if logger.propagate else None
        return True
