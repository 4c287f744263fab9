"""`hookd bench`: a hook's time through hookd, beside its time when an agent starts it itself."""
