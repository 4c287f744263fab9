import click

from hookd_client.installers import INSTALLERS
from hookd_client.terminal import say


@click.command("uninstall")
@click.argument("agents", nargs=-1, required=True, type=click.Choice(list(INSTALLERS)))
def command(agents: tuple[str, ...]) -> None:
    """Take out what `hookd install` added."""
    for agent in agents:
        path = INSTALLERS[agent].path()
        if path.exists() and INSTALLERS[agent].uninstalled(path.read_text("utf-8")) is None:
            path.unlink()
            say(f"{agent}: removed {path}.")
        else:
            say(f"{agent}: hookd was not installed.")
