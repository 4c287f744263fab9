"""Which repository a folder is in. Running git would cost more than a hook does."""

import os
from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    path: Path  # the same for one folder in every worktree of a repository
    repository: int | None  # when the clone was made, which tells it from a later one at the same path


def root_of(folder: Path) -> Path | None:
    return next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def place_of(folder: Path) -> Place:
    root = root_of(folder)
    if root is None:
        return Place(folder, None)
    try:
        main, git_folder = _main_worktree(root)
        # git writes this file when it makes a repository, and never again.
        made = (git_folder / "description").stat().st_mtime_ns
    except (OSError, ValueError):
        return Place(folder, None)
    return Place(main / folder.relative_to(root), made)


def _main_worktree(root: Path) -> tuple[Path, Path]:
    dot_git = root / ".git"
    if not dot_git.is_file():
        return root, dot_git
    own = _follow(dot_git, root)
    # Any archive can hold a .git file that names a trusted repository. Only git links back.
    if not (own / "gitdir").is_file() or _follow(own / "gitdir", own) != dot_git:
        return root, own
    shared = _follow(own / "commondir", own)
    if own.parent != shared / "worktrees":
        return root, own
    return shared.parent if shared.name == ".git" else shared, shared


def _follow(link: Path, base: Path) -> Path:
    return (base / os.fsdecode(link.read_bytes()).removeprefix("gitdir:").strip()).resolve()
