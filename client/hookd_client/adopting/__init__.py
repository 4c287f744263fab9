"""What `hookd init` needs: the files that list hooks, and the hookd.toml that takes them over."""
