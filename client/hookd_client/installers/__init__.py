"""Connecting each agent to hookd. A new one is a module here and a line in the table."""

from collections.abc import Mapping

from hookd_client.installers import pi
from hookd_client.installers.base import Installer

INSTALLERS: Mapping[str, Installer] = {"pi": pi}
