"""A hook that misbehaves in whichever way the first word of its command names."""

import json
import os
import signal
import subprocess
import sys
import time

X = os.environ.get("X", "unset")
DENIAL = json.dumps({"decision": "block", "reason": "no"})
SLEEP = [sys.executable, "-c", "import time; time.sleep(300)"]
APART = {"creationflags": 0x208} if os.name == "nt" else {"start_new_session": True}


def record(name, text):
    with open(name, "a") as file:
        file.write(text)


def hang():
    """It ignores TERM, and has a child in a session of its own and an orphan with no environment."""
    signal.signal(signal.SIGTERM, lambda *_: record("cleaned", ""))
    bare = {name: value for name, value in os.environ.items() if name in ("SYSTEMROOT", "HOOKD_TREE")}
    nowhere = "stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL"
    orphan = f"import subprocess; print(subprocess.Popen({SLEEP}, env={bare}, {nowhere}, **{APART}).pid)"
    pids = [
        subprocess.Popen(SLEEP, **APART).pid,
        int(subprocess.check_output([sys.executable, "-c", orphan])),
    ]
    record("tree.tmp", f"{pids[0]} {pids[1]} {os.getpid()}")
    os.rename("tree.tmp", "tree.pids")
    time.sleep(300)


def deny(reason="no"):
    sys.stderr.buffer.write(reason.encode(errors="surrogateescape"))
    sys.exit(2)


payload = json.loads(sys.stdin.buffer.read())
command = payload.get("tool_input", {}).get("command", payload["hook_event_name"])
word, _, rest = command.partition(" ")
if word == "hang":
    hang()
elif word == "leave-a-child":
    record("child.pid", str(subprocess.Popen(SLEEP, stdout=1, stderr=2).pid))
elif word == "print":
    sys.stdout.buffer.write(rest.replace("DENIAL", DENIAL).encode())
    sys.exit(0)
elif word == "flood":
    while True:
        print("x" * 100_000)
elif word == "nest":
    print("[" * 100_000)
    sys.exit(0)
elif word == "say":
    deny(rest)
elif word == "stray-byte":
    deny("bad \udcff")
elif word == "variables":
    deny(f"{X} {os.environ['PATH'].split(os.pathsep)[-1]}")
elif word == "take-time":
    os.mkdir(mark := os.path.join("running", str(os.getpid())))
    time.sleep(0.2)
    record(os.path.join("counts", str(len(os.listdir("running")))), "")
    os.rmdir(mark)
elif word == "recurse":
    event = {"event": "tool_call", "session": "inner", "tool": "Bash", "input": {"command": "recurse"}}
    deny(subprocess.check_output(["hookd", "send"], input=json.dumps(event), text=True))
elif word in ("wait", "SessionEnd"):
    record("waiting", "x")
    while not os.path.exists("gate"):
        time.sleep(0.01)
    record("ended", "")
elif word == "Stop":
    record("rounds", f"{payload['stop_hook_active']} ")
deny()
