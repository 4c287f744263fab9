"""Where hookd keeps things. None of it is inside a workspace."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

CONFIG_NAME = "hookd.toml"


def user_config() -> Path:
    return _home("", platformdirs.user_config_path) / CONFIG_NAME


def state_folder() -> Path:
    return _home("state", platformdirs.user_state_path)


def cache_folder() -> Path:
    return _home("cache", platformdirs.user_cache_path)


def _home(part: str, usual: Callable[..., Path]) -> Path:
    moved = os.environ.get("HOOKD_HOME")
    return Path(moved, part).absolute() if moved else usual("hookd", appauthor=False)


def runtime_folder() -> Path:
    # Not XDG_RUNTIME_DIR or TMPDIR: a terminal and an editor often disagree about those.
    return Path(os.environ.get("HOOKD_RUNTIME_DIR") or f"/tmp/hookd-{os.getuid()}").absolute()


def socket_path(workspace: Path) -> Path:
    # Another HOME has other hooks and other trust, so it gets another daemon.
    return runtime_folder() / f"{key(workspace, user_config(), state_folder())}.sock"


def key(*paths: Path) -> str:
    """A short file name that stands for these paths."""
    return hashlib.sha256(b"\0".join(map(os.fsencode, paths))).hexdigest()[:20]
