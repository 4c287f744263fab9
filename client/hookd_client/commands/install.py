import click

from hookd_client.installers import INSTALLERS
from hookd_client.terminal import Problem, say
from hookd_protocol.disk.files import write_atomically
from hookd_protocol.jsontext import FormatError


@click.command("install")
@click.argument("agents", nargs=-1, required=True, type=click.Choice(list(INSTALLERS)))
def command(agents: tuple[str, ...]) -> None:
    """Connect agents to hookd, once for each user."""
    for agent in agents:
        installer = INSTALLERS[agent]
        path = installer.path()
        try:
            text = installer.installed(path.read_text("utf-8") if path.exists() else None)
        except FormatError as error:
            raise Problem(f"{path}: {error}") from None
        write_atomically(path, text.encode())
        say(f"{agent}: wrote {path}. {installer.AFTERWARDS}")
