"""`python -m hookd_daemon`, which is how clients start the daemon."""

import argparse
import os
import sys
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m hookd_daemon")
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--stdio", action="store_true", help="serve one client on stdin and stdout")
    parser.add_argument("--detach", action="store_true", help="leave the caller's process tree")
    arguments = parser.parse_args()
    if arguments.detach:
        _detach()

    # Imported late so that a detaching parent, which the client waits for, is gone at once.
    import trio

    from hookd_daemon import server

    workspace = arguments.workspace.resolve()
    for name in ("HOOKD_RUNTIME_DIR", "HOOKD_HOME"):
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).absolute())
    os.chdir("/")  # do not keep a workspace's disk busy
    try:
        if arguments.stdio:
            trio.run(server.serve_stdio, workspace)
        else:
            trio.run(server.serve_socket, workspace, _close_stderr if arguments.detach else _announce)
    except server.CannotServe as error:
        sys.exit(str(error))


def _detach() -> None:
    # Claude Code kills a hook by its group and by parent links, and the daemon may start from a hook.
    if os.fork():
        os._exit(0)
    os.setsid()


def _close_stderr(socket: Path) -> None:
    """The client that started us reads stderr to its end: silence means that we are listening."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)


def _announce(socket: Path) -> None:
    print(f"hookd is listening on {socket}", file=sys.stderr)


main()
