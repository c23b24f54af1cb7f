"""Where the daemon listens, and whom it hears there."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from pathlib import Path

from yarl import URL

from edge.errors import SettingsError
from edge.store.settings import ServiceSettings

Networks = tuple[IPv4Network | IPv6Network, ...]

LOOPBACK: Networks = (ip_network("127.0.0.0/8"), ip_network("::1"))


@dataclass(frozen=True)
class Listener:
    host: str
    port: int
    allowed: Networks
    names: frozenset[str]
    tls: ssl.SSLContext | None = None

    def allows(self, peer: str) -> bool:
        return _within(peer, self.allowed)

    def refusal(self, peer: str, own_address: str, headers: Mapping[str, str]) -> str | None:
        """Why a request is not to be heard, whatever its credential."""
        if not self.allows(peer):
            return "this address is not allowed"
        # A page elsewhere can point its own name at this machine, but cannot change Host.
        host = headers.get("Host", "")
        if _host_name(host) not in {*self.names, own_address}:
            return "the Host header does not name this kiosk"
        origin = f"{'https' if self.tls else 'http'}://{host}"
        if headers.get("Origin", origin) != origin or _embedded_elsewhere(headers):
            return "requests from other web pages are refused"
        return None


def _embedded_elsewhere(headers: Mapping[str, str]) -> bool:
    foreign = headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    return foreign and headers.get("Sec-Fetch-Dest") != "document"


def _host_name(host: str) -> str | None:
    try:
        return URL.build(scheme="http", authority=host).host
    except ValueError:
        return None


def _within(address: str, networks: Networks) -> bool:
    try:
        return any(ip_address(address) in network for network in networks)
    except ValueError:
        return False


def listeners(settings: ServiceSettings, state: Path) -> list[Listener]:
    """Plain HTTP on loopback, and TLS for the branch where the settings ask for it."""
    if not _within(settings.host, LOOPBACK):
        raise SettingsError(
            f"service.host must be a loopback address, not {settings.host!r}. To serve the "
            "branch, set service.branch_host with certificate, private_key and allow"
        )
    local = Listener(settings.host, settings.port, LOOPBACK, frozenset({"localhost"}))
    if settings.branch_host is None:
        return [local]
    if not (settings.certificate and settings.private_key and settings.allow):
        missing = [
            key for key in ("certificate", "private_key", "allow") if not getattr(settings, key)
        ]
        raise SettingsError(f"service.branch_host also needs service.{', service.'.join(missing)}")
    tls = _tls(state / settings.certificate, state / settings.private_key)
    names = frozenset(name.lower() for name in settings.names)
    allowed = tuple(map(_network, settings.allow))
    return [local, Listener(settings.branch_host, settings.branch_port, allowed, names, tls)]


def _network(text: str) -> IPv4Network | IPv6Network:
    try:
        network = ip_network(text)
    except ValueError as error:
        raise SettingsError(f"service.allow: {error}") from None
    if network.prefixlen == 0:
        raise SettingsError(f"service.allow: {text} would allow everybody")
    return network


def _tls(certificate: Path, private_key: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, private_key, password="")
    except OSError as error:
        raise SettingsError(
            f"cannot load service.certificate {certificate} with service.private_key "
            f"{private_key}: {error.strerror}"
        ) from None
    return context
