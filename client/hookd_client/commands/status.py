from pathlib import Path

import click

from hookd_client import control
from hookd_protocol import jsontext
from hookd_protocol.disk import workspace

NOT_RUNNING = 3


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def command(as_json: bool) -> None:
    """Show the daemon, its agents, and how each hook is doing. Exits 3 if no daemon runs."""
    status = control.status(workspace.find(Path.cwd()))
    if as_json:
        click.echo(jsontext.dump(status).encode())
    else:
        from hookd_client import status_view  # rich is slow to import

        status_view.show(status)
    raise SystemExit(0 if status.running else NOT_RUNNING)
