"""Where hookd keeps things. None of it is inside a workspace."""

import hashlib
import os
from pathlib import Path

import platformdirs

CONFIG_NAME = "hookd.toml"


def user_config() -> Path:
    return platformdirs.user_config_path("hookd", appauthor=False) / CONFIG_NAME


def state_folder() -> Path:
    return platformdirs.user_state_path("hookd", appauthor=False)


def runtime_folder() -> Path:
    # Not XDG_RUNTIME_DIR or TMPDIR: a terminal and an editor often disagree about those.
    return Path(os.environ.get("HOOKD_RUNTIME_DIR") or f"/tmp/hookd-{os.getuid()}").absolute()


def socket_path(workspace: Path) -> Path:
    # Another HOME has other hooks and other trust, so it gets another daemon.
    return runtime_folder() / f"{key(workspace, user_config(), state_folder())}.sock"


def key(*paths: Path) -> str:
    """A short file name that stands for these paths."""
    return hashlib.sha256(b"\0".join(map(os.fsencode, paths))).hexdigest()[:20]
