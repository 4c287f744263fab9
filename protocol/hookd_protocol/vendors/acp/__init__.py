"""Any agent behind `hookd acp`."""

from hookd_protocol.vendors.acp.agent import AGENT
from hookd_protocol.vendors.vendor import MAIN_KINDS, SUBAGENT_KINDS, WAITING_KINDS, Vendor, named_as_kinds

VENDOR = Vendor(
    "acp", named_as_kinds(*MAIN_KINDS), lacks=("tool_result", *SUBAGENT_KINDS, *WAITING_KINDS), agent=AGENT
)
