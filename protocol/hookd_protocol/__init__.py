"""Every format that hookd speaks, as structs and plain functions."""
