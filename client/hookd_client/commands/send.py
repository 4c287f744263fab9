import sys
from collections.abc import Iterator
from typing import BinaryIO

import click

from hookd_client.blocking import Client
from hookd_client.route import Unanswered
from hookd_protocol import events, frames, jsontext
from hookd_protocol.jsontext import FormatError


@click.command("send")
def command() -> None:
    """Read Events from stdin, one a line, and print a Decision for each."""
    with Client(agent="send") as client:
        for number, line in enumerate(_lines(sys.stdin.buffer), 1):
            if line is not None and not line.strip():
                continue
            try:
                if line is None:
                    raise FormatError(f"it is over the limit of {frames.MAX_FRAME >> 20} MiB")
                decision = client.send(events.load_event(line))
            except FormatError as error:
                decision = Unanswered(f"line {number} is not an Event: {error}").as_decision()
            click.echo(jsontext.dump(decision).encode())


def _lines(stream: BinaryIO) -> Iterator[str | None]:
    """None stands for a line that is too long to be sent, and is never held in memory whole."""
    while line := stream.readline(frames.MAX_FRAME):
        if len(line) < frames.MAX_FRAME:
            yield jsontext.text_of(line)
            continue
        yield None
        while line and not line.endswith(b"\n"):
            line = stream.readline(1 << 20)
