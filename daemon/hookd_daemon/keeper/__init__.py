"""The keeper: a small process that stands between the daemon and one hook at a time.

It is the hook's parent and adopts its orphans, so no descendant can slip away, even once the hook
itself is dead. When its line to the daemon closes, it ends them all. A timeout, an abort and the
daemon's own death are therefore one and the same thing.

It starts without `site` and imports little, because a burst of events starts many. A Python hook's
template is a keeper too, so this package also has to run on Python 3.9.
"""
