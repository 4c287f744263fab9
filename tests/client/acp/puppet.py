"""An agent that only connects its stdio to a socket, so that a test can play its part."""

import os
import socket
import sys
import threading

line = socket.socket(socket.AF_UNIX)
line.connect(sys.argv[1])
line.sendall(f"{os.environ.get('HOOKD_ACP')}\n".encode())


def listen():
    while data := os.read(0, 1 << 16):
        line.sendall(data)
    os._exit(0)


threading.Thread(target=listen, daemon=True).start()
while data := line.recv(1 << 16):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
os._exit(7)
