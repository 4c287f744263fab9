"""`python -m tests.benchmarks.hooks_speed [--chart FILE] [NAME...]`: `hookd bench` on the sample hooks."""

import argparse
import json
import math
import shlex
import sys
from pathlib import Path

from tests.agents import tools
from tests.benchmarks.common import bench_project

WAYS = {
    "own": ("the agent's own sh -c", "#9aa0a6"),
    "command": ("hookd-hook", "#e8913a"),
    "kept": ("kept connection", "#2f7ed8"),
}


def samples(python):
    safety_net = shlex.join(tools.cc_safety_net())
    return {
        "Python guard": [{"run": f"{python} guard.py"}],
        "nah": [{"run": "nah _claude-hook"}],
        "Node guard": [{"run": "node guard.js"}],
        "cc-safety-net": [{"run": safety_net}],
        "cc-safety-net, ahead": [{"run": safety_net, "start": "ahead"}],
        "bash guard": [{"run": "bash guard.sh"}],
        "Python guard, resident": [{"run": f"{python} resident.py", "start": "resident"}],
        "five Python guards": [{"run": f"{python} guard.py {number}"} for number in range(5)],
    }


def chart(results):
    def x(ms):
        return round(170 + 150 * math.log10(max(ms, 0.3) / 0.3), 1)

    height = 60 + 52 * len(results)
    parts = [f'<rect width="700" height="{height}" fill="white"/>']
    for ms in (1, 10, 100):
        parts.append(f'<path d="M{x(ms)} 30V{height - 24}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(ms)}" y="{height - 8}" text-anchor="middle">{ms} ms</text>')
    for number, (way, (label, colour)) in enumerate(WAYS.items()):
        parts.append(f'<rect x="{170 + 170 * number}" y="8" width="11" height="11" fill="{colour}"/>')
        parts.append(f'<text x="{186 + 170 * number}" y="18">{label}</text>')
        for row, result in enumerate(results.values()):
            ms, y = result[way]["p50_ms"], 36 + 52 * row + 14 * number
            parts.append(f'<path d="M170 {y + 6}H{x(ms)}" stroke="{colour}" stroke-width="12"/>')
            parts.append(f'<text x="{x(ms) + 4}" y="{y + 10}">{ms:.1f}</text>')
    parts += [
        f'<text x="162" y="{60 + 52 * row}" text-anchor="end">{name}</text>'
        for row, name in enumerate(results)
    ]
    font = 'font-family="sans-serif" font-size="12"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 700 {height}" {font}>'
    return "\n".join([opening, *parts, "</svg>\n"])


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("names", nargs="*")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--calls", default="40")
    parser.add_argument("--gap", default="0.1")
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    results = {}
    for name, hooks in samples(options.python).items():
        if options.names and name not in options.names:
            continue
        with bench_project() as project:
            project.configure(*hooks)
            printed = project.hookd("bench", "--json", "--calls", options.calls, "--gap", options.gap).stdout
        result = results[name] = json.loads(printed)[-1]
        own = result["own"]["p50_ms"]
        cells = [
            f"{result[way]['p50_ms']:.1f} / {result[way]['p99_ms']:.1f} | {own / result[way]['p50_ms']:.1f}x"
            for way in ("kept", "command")
        ]
        print(
            f"| {name} | {own:.1f} | {' | '.join(cells)} | {result['pool_mb']:.0f} |",
            *result["failures"],
            flush=True,
        )
    if options.chart:
        options.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
