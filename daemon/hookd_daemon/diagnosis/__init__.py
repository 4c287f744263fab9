"""Why a hook did not run, or would not: from its command and the disk, before or after the fact."""
