"""OpenCode, which loads hookd as a plugin."""

from hookd_protocol.vendors.opencode.agent import AGENT
from hookd_protocol.vendors.opencode.files import FILES
from hookd_protocol.vendors.vendor import MAIN_KINDS, SUBAGENT_KINDS, WAITING_KINDS, Vendor, named_as_kinds

VENDOR = Vendor(
    "opencode",
    named_as_kinds(*MAIN_KINDS, "tool_result", *SUBAGENT_KINDS, *WAITING_KINDS),
    lacks=(),
    agent=AGENT,
    files=FILES,
)
