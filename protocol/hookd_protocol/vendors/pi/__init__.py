"""Pi, which loads hookd as an extension."""

from hookd_protocol.vendors.pi.agent import AGENT
from hookd_protocol.vendors.pi.files import FILES
from hookd_protocol.vendors.vendor import MAIN_KINDS, SUBAGENT_KINDS, Vendor, named_as_kinds

VENDOR = Vendor(
    "pi",
    named_as_kinds(*MAIN_KINDS, "tool_result", "notification"),
    lacks=(*SUBAGENT_KINDS, "permission_request"),
    agent=AGENT,
    files=FILES,
)
