"""The formats that hook scripts speak. A new one is a module here and a line in the table."""

from collections.abc import Mapping

from hookd_protocol.dialects import claude, gortex, hookd
from hookd_protocol.dialects.base import Dialect

DIALECTS: Mapping[str, Dialect] = {"claude": claude, "gortex": gortex, "hookd": hookd}
