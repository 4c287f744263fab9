"""A hook gone wrong: it never answers, ignores TERM, and has children, one in a session of its own."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

signal.signal(signal.SIGTERM, signal.SIG_IGN)
sleep = [sys.executable, "-c", "import time; time.sleep(60)"]
children = [subprocess.Popen(sleep), subprocess.Popen(sleep, start_new_session=True)]
Path("hang.pids").write_text(f"{os.getpid()} {children[0].pid} {children[1].pid}")
time.sleep(60)
