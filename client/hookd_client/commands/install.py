from functools import partial

import click

from hookd_client.installers import INSTALLERS, changes
from hookd_client.terminal import Problem, say


@click.command("install")
@click.argument("agents", nargs=-1, type=click.Choice(list(INSTALLERS)))
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
def command(agents: tuple[str, ...], dry_run: bool) -> None:
    """Connect agents to hookd, once for each user: those named, or all that are found."""
    chosen = agents or [name for name, installer in INSTALLERS.items() if installer.is_present()]
    if not chosen:
        raise Problem(f"No agent was found. Name one of {', '.join(INSTALLERS)}.")
    changes.for_each(chosen, partial(_install, dry_run))


def _install(dry_run: bool, agent: str) -> None:
    installer, edit = INSTALLERS[agent], changes.installation(agent)
    if edit.after == edit.before:
        say(f"{agent}: already connected, in {edit.path}.")
    elif dry_run:
        say(f"{agent}: would write {edit.path}.")
        edit.show()
    else:
        changes.install(agent, edit)
        say(f"{agent}: {'created' if edit.before is None else 'added hookd to'} {edit.path}.")
        if installer.afterwards:
            say(f"  {installer.afterwards}")
    for flaw in installer.why_ignored(edit.after or ""):
        say(f"  Warning: the agent runs no hooks from a file with {flaw}, so they are off until you mend it.")
