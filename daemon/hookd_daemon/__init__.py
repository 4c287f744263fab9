"""The daemon: one for each workspace, and the owner of every hook process."""
