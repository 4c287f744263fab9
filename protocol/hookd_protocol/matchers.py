"""Claude Code's rules for matching a tool's name."""

import re

from hookd_protocol.jsontext import FormatError

_PLAIN_NAMES = re.compile(r"[\w\-|, ]+")
_HYPHEN_OUTSIDE_CLASS = re.compile(r"(\[[^\]]*\])|\\?-")


def matches(matcher: str, tool: str) -> bool:
    if _matches(matcher, tool):
        return True
    # Pi and Codex spell the server "my-srv" as "my_srv". That must not switch its guard off.
    underscored = _HYPHEN_OUTSIDE_CLASS.sub(lambda found: found[1] or "_", matcher)
    return tool.startswith("mcp__") and _matches(underscored, tool.replace("-", "_"))


def is_plain(matcher: str) -> bool:
    return _PLAIN_NAMES.fullmatch(matcher) is not None


def _matches(matcher: str, tool: str) -> bool:
    if matcher in ("", "*"):
        return True
    if is_plain(matcher):
        return tool in (name.strip() for name in re.split("[|,]", matcher))
    return re.search(matcher, tool) is not None


def check(matcher: str) -> None:
    try:
        matches(matcher, "mcp__")
    except (re.error, OverflowError, RecursionError) as error:
        raise FormatError(f"`tools` is neither a list of names nor a regular expression: {error}") from None
