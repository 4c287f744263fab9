from pathlib import Path

import click

from hookd_client import naming
from hookd_client.terminal import say
from hookd_protocol.disk import settings, workspace


@click.command("enable")
@click.argument("name")
def command(name: str) -> None:
    """Switch a hook that you disabled on again."""
    found = workspace.find(Path.cwd())
    disabled = found.disabled()
    if name not in disabled:
        naming.check([name], settings.read(found).listed)
        say(f"The hook {name!r} was not disabled.")
        return
    del disabled[name]
    found.set_disabled(disabled)
    say(f"The hook {name!r} is on again.")
