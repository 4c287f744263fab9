"""The executor for hooks that have a `url`. It posts the payload, and takes the body for its output."""

import importlib
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import trio

from hookd_daemon.launch.spec import ClientEnv, Launch
from hookd_daemon.pool.process import ProcessError
from hookd_protocol.model.hook import Hook, StartMode
from hookd_protocol.text import jsontext
from hookd_protocol.vendors.dialect import Exit

if TYPE_CHECKING:
    import httpx

_MAX_BODY = 16 * 1024 * 1024  # bytes
_VARIABLE = re.compile(r"\$\{(\w+)\}|\$([A-Za-z_]\w*)")
_CERTIFICATES = ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE")


class HttpLease:
    start: StartMode | None = None
    pid = None
    stderr = ""

    def __init__(self, client: "httpx.AsyncClient", hook: Hook, launch: Launch) -> None:
        self.launch, self._client, self._hook = launch, client, hook

    async def call(self, payload: bytes) -> Exit:
        import httpx

        body, headers = bytearray(), {"Content-Type": "application/json", **self._headers()}
        try:
            request = self._client.stream("POST", self._hook.url, content=payload, headers=headers)
            async with request as response:
                if not response.is_success:
                    raise ProcessError(f"its server answered with status {response.status_code}")
                async for piece in response.aiter_bytes():
                    body += piece
                    if len(body) > _MAX_BODY:
                        raise ProcessError(f"its reply is over the limit of {_MAX_BODY >> 20} MiB")
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise ProcessError(f"its request failed: {error or type(error).__name__}") from None
        return Exit(0, jsontext.text_of(body), "")

    def _headers(self) -> dict[str, str]:
        """Fill in only the variables that the hook lists, so that a shared file cannot leak others."""

        def value(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return self.launch.env.get(name, "") if name in self._hook.allowed_env_vars else ""

        filled = {name: _VARIABLE.sub(value, text) for name, text in self._hook.headers.items()}
        return {name: re.sub("[\r\n\0]", "", text).strip() for name, text in filled.items()}


class HttpExecutor:
    """Posts payloads over connections that it keeps, with the agent's own proxies and certificates."""

    def __init__(self, workspace: str, cleanup: AsyncExitStack) -> None:
        self._workspace, self._cleanup = workspace, cleanup
        self._clients: dict[tuple[str | None, ...], httpx.AsyncClient] = {}

    @asynccontextmanager
    async def lease(self, hook: Hook, client_env: ClientEnv) -> AsyncIterator[HttpLease]:
        env = {**client_env.env, **hook.inherited_env, **hook.env}
        key = (_proxy(hook.url, env), *map(env.get, _CERTIFICATES))
        if key not in self._clients:
            self._clients[key] = client = await trio.to_thread.run_sync(_new_client, key[0], key[1:])
            self._cleanup.push_async_callback(client.aclose)
        yield HttpLease(self._clients[key], hook, Launch((), env, self._workspace, client_env.umask))


def _proxy(url: str, env: Mapping[str, str]) -> str | None:
    parts = urlsplit(url)
    proxy, exempt = (env.get(name) or env.get(name.upper()) for name in (f"{parts.scheme}_proxy", "no_proxy"))
    if not proxy or parts.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    request = importlib.import_module("urllib.request")
    return None if request.proxy_bypass_environment(parts.netloc, {"no": exempt or ""}) else proxy


def _new_client(proxy: str | None, certificates: tuple[str | None, ...]) -> "httpx.AsyncClient":
    """Make a client. That takes a tenth of a second, so it is done in a thread, on first use."""
    import httpx

    try:
        context = httpx.create_ssl_context(trust_env=False)
        context.load_default_certs()
        for path in filter(None, certificates):
            context.load_verify_locations(path)
        return httpx.AsyncClient(verify=context, proxy=proxy, trust_env=False, timeout=None)
    except (OSError, ValueError, ImportError) as error:
        raise ProcessError(f"the agent's proxy or certificates cannot be used: {error}") from None
