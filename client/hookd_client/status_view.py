"""The status, laid out for a person."""

from collections.abc import Iterator

from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from hookd_client.terminal import printable
from hookd_protocol.status import ActiveRun, HookStatus, Status


def show(status: Status) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = 200  # a pipe has no edge to fold at
    for line in console.render_lines(Group(*_parts(status)), pad=False):
        text = Text.assemble(*((segment.text, segment.style or "") for segment in line))
        text.rstrip()
        console.print(text)


def _text(text: object, style: str = "") -> Text:
    return Text(printable(str(text)), style, overflow="fold")


def _parts(status: Status) -> Iterator[RenderableType]:
    yield _summary(status)
    if status.hooks:
        yield ""
        yield _hooks(status.hooks)
    if failing := [hook for hook in status.hooks if hook.last_error]:
        yield ""
        for hook in failing:
            yield Text.assemble(_text(f"{hook.name} last failed: ", "red"), _text(hook.last_error))


def _summary(status: Status) -> Table:
    grid = Table.grid(Column(style="dim", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    trust = _text("trusted", "green") if status.trusted else _text("no trusted hookd.toml", "yellow")
    grid.add_row("workspace", Text.assemble(_text(status.workspace), " (", trust, ")"))
    if not status.running:
        grid.add_row("daemon", "not running; the next event starts it")
        return grid
    grid.add_row("daemon", f"pid {status.pid}, up {_duration(status.uptime or 0)}")
    agents = [f"{agent.name} (pid {agent.pid or '?'}, {agent.events} events)" for agent in status.agents]
    grid.add_row("agents", _text("\n".join(agents) or "none connected"))
    running = [_describe(run) for run in status.active if run.pid]
    if queued := len(status.active) - len(running):
        running.append(f"{queued} waiting to start")
    grid.add_row("running", _text("\n".join(running) or "nothing"))
    for notice in status.notices:
        grid.add_row("warning", _text(notice, "yellow"))
    return grid


def _describe(run: ActiveRun) -> str:
    return f"{run.hook} on {run.tool or run.event} (pid {run.pid}, {_duration(run.seconds)})"


def _hooks(hooks: list[HookStatus]) -> Table:
    words = (Column(title, overflow="fold") for title in ("hook", "on", "start"))
    figures = (
        Column(title, justify="right") for title in ("calls", "blocks", "failures", "p50 ms", "p99 ms")
    )
    table = Table(
        *words, *figures, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True
    )
    for hook in hooks:
        failures = hook.errors + hook.timeouts
        table.add_row(
            _text(hook.name, "red" if failures else "bold"),
            ", ".join(hook.on),
            hook.start,
            str(hook.calls),
            _text(hook.blocked, "yellow" if hook.blocked else "dim"),
            _text(failures, "bold red" if failures else "dim"),
            *("-" if ms is None else f"{ms:.1f}" for ms in (hook.p50_ms, hook.p99_ms)),
        )
    return table


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
