"""The files that client and daemon must read the same way. This is the only I/O in the package."""
