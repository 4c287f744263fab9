"""The programs that raise events. A new one is a module here and a line in the table."""

from collections.abc import Mapping

from hookd_protocol.agents import pi
from hookd_protocol.agents.base import Agent

AGENTS: Mapping[str, Agent] = {"pi": pi}
