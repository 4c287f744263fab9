from pathlib import Path

import click

from hookd_client import control
from hookd_client.terminal import say
from hookd_protocol.disk import workspace


@click.command("untrust")
def command() -> None:
    """Forget every trusted version of this workspace's hookd.toml."""
    found = workspace.find(Path.cwd())
    was_trusted = found.record() is not None
    found.untrust()
    control.nudge(found)
    if was_trusted:
        say(f"{found.config_path} is no longer trusted, and its hooks are off.")
    else:
        say(f"Nothing was trusted in {found.folder}.")
