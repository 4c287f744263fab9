"""`python -m tests.benchmarks.hooks_speed [--chart FILE] [NAME...]`: `hookd bench` on the sample hooks."""

import argparse
import json
import math
import shlex
import statistics
import sys
from pathlib import Path

from tests.agents import tools
from tests.benchmarks.common import bench_project

WAYS = {
    "own": ("the agent's own sh -c", "#9aa0a6"),
    "command": ("hookd-hook", "#e8913a"),
    "kept": ("kept connection", "#2f7ed8"),
}


def third_party(python):
    """Every hook comes from a package, unchanged."""
    ecc = Path(tools.installed("node_modules/ecc-universal"))
    loader = json.loads((ecc / "hooks/hooks.json").read_text())["hooks"]["PreToolUse"][0]["hooks"][0][
        "command"
    ]
    return {
        "nah (Python)": [{"run": "nah _claude-hook"}],
        "ecc security monitor (Python)": [
            {"run": f"{python} {ecc}/scripts/hooks/insaits-security-monitor.py"}
        ],
        "cc-safety-net (Node)": [{"run": shlex.join(tools.cc_safety_net())}],
        "ecc Bash dispatcher (Node)": [{"run": loader, "env": {"CLAUDE_PLUGIN_ROOT": str(ecc)}}],
        "ecc session check (bash)": [{"run": f"bash {ecc}/skills/continuous-learning/evaluate-session.sh"}],
    }


def shapes(python):
    """A small guard for each way in which people write a hook's command."""
    inline = (Path(__file__).with_name("hooks") / "guard.py").read_text()
    runs = {
        "Python": f"{python} guard.py",
        "Python, at git's top level": f'{python} "$(git rev-parse --show-toplevel)/guard.py"',
        "Python, with a default": f'{python} "${{HOOKS_DIR:-$PWD}}/guard.py"',
        "Python, silenced": f"{python} guard.py 2>/dev/null || true",
        "Python, with -c": f"{python} -c {shlex.quote(inline)}",
        "Python, in bash -c": f"bash -c '{python} guard.py'",
        "Python, found by a script": "./find-python.sh",
        "Python, with f_back": f"{python} caller_guard.py",
        "Python, with PyYAML": f"{python} yaml_guard.py",
        "Node": "node guard.js",
        "Node, with -e": """node -e 'require("./guard.js")'""",
        "Node, in a 250 KB bundle": "node bundle.js",
        "Node, from a loader": "node loader.js",
        "Node, from an async loader": "node async-loader.js",
        "TypeScript, in Node 24": f"{tools.NODE}/node guard.ts",
        "bash, one line": "bash guard.sh",
        "bash, with jq": "bash jq-guard.sh",
        "sh, three programs": "./posix-guard.sh",
    }
    return {name: [{"run": run}] for name, run in runs.items()} | {
        "Python, resident": [{"run": f"{python} resident.py", "start": "resident"}],
        "five Python guards": [{"run": f"{python} guard.py {number}"} for number in range(5)],
    }


def chart(results):
    def x(ms):
        return round(210 + 130 * math.log10(max(ms, 0.3) / 0.3), 1)

    height = 60 + 52 * len(results)
    parts = [f'<rect width="700" height="{height}" fill="white"/>']
    for ms in (1, 10, 100):
        parts.append(f'<path d="M{x(ms)} 30V{height - 24}" stroke="#ddd"/>')
        parts.append(f'<text x="{x(ms)}" y="{height - 8}" text-anchor="middle">{ms} ms</text>')
    for number, (way, (label, colour)) in enumerate(WAYS.items()):
        parts.append(f'<rect x="{210 + 165 * number}" y="8" width="11" height="11" fill="{colour}"/>')
        parts.append(f'<text x="{226 + 165 * number}" y="18">{label}</text>')
        for row, result in enumerate(results.values()):
            ms, y = result[way]["p50_ms"], 36 + 52 * row + 14 * number
            parts.append(f'<path d="M210 {y + 6}H{x(ms)}" stroke="{colour}" stroke-width="12"/>')
            parts.append(f'<text x="{x(ms) + 4}" y="{y + 10}">{ms:.1f}</text>')
    parts += [
        f'<text x="202" y="{60 + 52 * row}" text-anchor="end">{name}</text>'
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
    real = third_party(options.python)
    for name, hooks in (real | shapes(options.python)).items():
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
    if results.keys() >= real.keys():
        for way in ("kept", "command"):
            ratios = [results[name]["own"]["p50_ms"] / results[name][way]["p50_ms"] for name in real]
            print(f"Geometric mean of the third-party hooks, {way}: {statistics.geometric_mean(ratios):.1f}x")
    if options.chart:
        options.chart.write_text(chart({name: results[name] for name in results if name in real}))


if __name__ == "__main__":
    main()
