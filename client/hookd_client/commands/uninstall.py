from functools import partial

import click

from hookd_client.installers import INSTALLERS, changes
from hookd_client.terminal import say


@click.command("uninstall")
@click.argument("agents", nargs=-1, type=click.Choice(list(INSTALLERS)))
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(agents: tuple[str, ...], dry_run: bool) -> None:
    """Take out what `hookd install` added: for the agents named, or for all."""
    changes.for_each(agents or INSTALLERS, partial(_uninstall, dry_run))


def _uninstall(dry_run: bool, agent: str) -> None:
    edit = changes.removal(agent)
    if edit.after == edit.before:
        say(f"{agent}: not connected.")
    elif dry_run:
        say(f"{agent}: would take hookd out of {edit.path}.")
        edit.show()
    else:
        changes.uninstall(agent, edit)
        say(f"{agent}: {'removed' if edit.after is None else 'took hookd out of'} {edit.path}.")
        if edit.after and (advice := INSTALLERS[agent].after_removal):
            say(f"  {advice}")
