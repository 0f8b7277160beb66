"""Messages are written with flags, such as `--learning-rate`. Here those become keywords for a Python caller."""

import contextlib
import logging
import re
from collections.abc import Iterator

# A file's name at the start of a line, and anything quoted, is the user's own text, which stays as it is.
_FILE_NAME = r"^[^:\n]*\.[A-Za-z]\w*(?=[:,] )"
_QUOTED = r"""(?<![\w`])(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*"|`[^`\n]*`)(?!\w)"""
_FROM_MODEL = r"(?P<from_model>[Tt]he --from model)"
_FLAG = r"(?<![^\s(])(?P<flag>--[a-z]+(?:-[a-z]+)*|-n)(?![\w-])"
_VALUE = r"(?: (?P<number>\d+(?:\.\d+)?(?:e[-+]\d+)?)\b| FILE)?"
_CHOICE = r"(?<![^\s(])(?P<chooser>--(?:chinese|device|kind|loss|method|time-column)) (?!is\b)(?P<choice>[a-z]+)\b"
_PARTS = "|".join([_FILE_NAME, _QUOTED, _FROM_MODEL, _CHOICE, _FLAG + _VALUE])
_IRREGULAR = {"--from": "from_model", "--force": "force=True", "--resume": "resume=True"}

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
    """Return a message with a keyword in place of each flag."""
    return re.sub(_PARTS, _rewrite, message, flags=re.MULTILINE)


def _rewrite(part: re.Match[str]) -> str:
    if part["from_model"]:
        return "`from_model`"
    if part["choice"]:
        return f'`{_keyword(part["chooser"])}="{part["choice"]}"`'
    if part["number"]:
        return f"`{_keyword(part['flag'])}={part['number']}`"
    if part["flag"]:
        return f"`{_keyword(part['flag'])}`"
    return part[0]


def _keyword(flag: str) -> str:
    return _IRREGULAR.get(flag, flag.lstrip("-").replace("-", "_"))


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
