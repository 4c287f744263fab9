"""One module for each subcommand of `hookd`."""
