"""Which hookd this is."""

import os

VERSION = "0.1.0"


def current() -> str:
    """The version and the time it was installed, which tells two installs of one version apart."""
    return f"{VERSION}+{int(os.stat(__file__).st_mtime)}"
