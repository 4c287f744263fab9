"""Where hookd keeps things. None of it is inside a workspace."""

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path

import platformdirs

CONFIG_NAME = "hookd.toml"

# The variables that decide where the user-wide config and the trust records are.
FOLDER_VARIABLES = (
    "HOOKD_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "HOME",
    "WIN_PD_OVERRIDE_LOCAL_APPDATA",
)


def user_config() -> Path:
    return _home("", platformdirs.user_config_path) / CONFIG_NAME


def machine_config() -> Path:
    """Return the machine-wide file's path. No variable moves it, so no user can evade its hooks."""
    folders = {"win32": r"C:\ProgramData\hookd", "darwin": "/Library/Application Support/hookd"}
    return Path(folders.get(sys.platform, "/etc/hookd"), CONFIG_NAME)


def checkout(commit: str) -> Path:
    """Return where an included repository is kept. It is not in the cache, which anyone may empty."""
    return state_folder() / "repos" / commit.lower()


def unmoved_user_configs() -> list[Path]:
    """Return where the user-wide config would be without HOOKD_HOME, and without XDG_CONFIG_HOME too."""
    plain = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"
    folders = (
        platformdirs.user_config_path("hookd", appauthor=False),
        Path(os.path.expanduser(plain), "hookd"),
    )
    return [folder / CONFIG_NAME for folder in folders]


def state_folder() -> Path:
    return _home("state", platformdirs.user_state_path)


def cache_folder() -> Path:
    return _home("cache", platformdirs.user_cache_path)


def _home(part: str, usual: Callable[..., Path]) -> Path:
    moved = os.environ.get("HOOKD_HOME")
    return (Path(moved, part) if moved else usual("hookd", appauthor=False)).absolute()


def runtime_folder() -> Path:
    # Not XDG_RUNTIME_DIR or TMPDIR: a terminal and an editor often disagree about those.
    if moved := os.environ.get("HOOKD_RUNTIME_DIR"):
        return Path(moved).absolute()
    if sys.platform == "win32":
        return platformdirs.user_state_path("hookd", appauthor=False) / "run"
    else:
        return Path(f"/tmp/hookd-{os.getuid()}")


def socket_path(workspace: Path) -> Path:
    # Another HOME has other hooks and other trust, so it gets another daemon.
    return runtime_folder() / f"{key(workspace, user_config(), state_folder())}.sock"


def fallback_path(workspace: Path) -> Path:
    """Return where the daemon leaves the replies for clients to give while hookd cannot run at all."""
    return socket_path(workspace).with_suffix(".sock.fallback")


def address(workspace: Path) -> str:
    return address_of(socket_path(workspace))


def address_of(path: Path) -> str:
    """Return what a client connects to. On Windows that is a pipe, named after the socket's path."""
    return rf"\\.\pipe\hookd-{key(path)}" if sys.platform == "win32" else str(path)


def key(*paths: Path) -> str:
    """Return a short file name that stands for these paths."""
    return hashlib.sha256(os.fsencode("\0".join(map(os.path.normcase, paths)))).hexdigest()[:20]
