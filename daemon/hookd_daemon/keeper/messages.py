"""What daemon and keeper say to each other. Both are the same interpreter, so marshal will do."""

import marshal

START = "start"  # path, argv, env, cwd, umask; with three descriptors
RELEASE = "release"  # leave, and let what the hook left behind live on

READY = "ready"
STARTED = "started"  # pid
FAILED = "failed"  # errno
EXITED = "exited"  # code, and whether any descendant is left

HEADER = 4


def encode(*message: object) -> bytes:
    body = marshal.dumps(message)  # type: ignore[arg-type]
    return len(body).to_bytes(HEADER) + body
