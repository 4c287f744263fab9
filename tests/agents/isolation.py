"""Where agents run: with loopback alone, and a scripted model on it."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from contextlib import closing, contextmanager

import pytest

from tests.agents.tools import NODE
from tests.support.model import Model

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@contextmanager
def loopback_only():
    """Puts this thread, and every thread and process that it starts, in a network with loopback alone."""
    libc = ctypes.CDLL(None)
    if sys.platform != "linux":
        pytest.skip("agents run only in a network namespace, which needs Linux")
    with open("/proc/thread-self/ns/net") as outside:
        if libc.unshare(_CLONE_NEWNET) != 0:
            pytest.skip("agents run only in a network namespace; run the tests under `unshare -r`")
        with socket.socket() as control:
            fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        try:
            yield
        finally:
            libc.setns(outside.fileno(), _CLONE_NEWNET)


@contextmanager
def open_model(project, kind=Model):
    scratch = project.base / "tmp"
    scratch.mkdir()
    project.env |= {
        "PATH": f"{NODE}{os.pathsep}{project.env['PATH']}",
        "TERM": "dumb",
        "SHELL": "/bin/bash",
        "TMPDIR": str(scratch),
        "XDG_RUNTIME_DIR": str(scratch),
    }
    with loopback_only(), closing(kind()) as model:
        yield model
