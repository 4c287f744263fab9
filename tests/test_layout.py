import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("protocol", {"hookd_daemon", "hookd_client", "trio", "socket", "subprocess"}),
        ("daemon", {"hookd_client"}),
        ("client", {"hookd_daemon"}),
    ],
)
def test_imports_go_one_way(package, forbidden):
    source = "\n".join(path.read_text("utf-8") for path in (ROOT / package).rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) (\w+)", source, re.MULTILINE))
    assert "hookd_protocol" in imported
    assert not imported & forbidden
