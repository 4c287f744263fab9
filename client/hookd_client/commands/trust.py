import shlex
from pathlib import Path

import click

from hookd_client import control
from hookd_client.terminal import Problem, say
from hookd_protocol import config
from hookd_protocol.disk import workspace
from hookd_protocol.jsontext import FormatError


@click.command("trust")
def command() -> None:
    """Let the hooks in this workspace's hookd.toml run, as the file is now."""
    found = workspace.nearest_own(Path.cwd())
    if found is None:
        raise Problem(f"There is no hookd.toml in {Path.cwd()} or above it.")
    try:
        text = workspace.read_config(found.config_path)
        hooks = config.combine(config.parse(text or "")).hooks
    except FormatError as error:
        raise Problem(f"{found.config_path}: {error}") from None
    if text is None:
        found.untrust()
        control.nudge(found)
        say(f"{found.config_path} was deleted, so its hooks no longer run.")
        return
    found.trust(text)
    control.nudge(found)
    say(f"Trusted {found.config_path}:" if hooks else f"Trusted {found.config_path}, which has no hooks.")
    for hook in hooks:
        run = hook.run if isinstance(hook.run, str) else shlex.join(hook.run)
        say(f"  {hook.name} (on {', '.join(hook.on)}): {run}")
