"""Decides which URLs a stranger's row may make us fetch, and where we ask for them.

Nothing here uses the network.
"""

import re
from collections.abc import Collection, Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from yarl import URL

from bitesurv.errors import Reason, UnusableError

NOT_PUBLIC = "has no public address; see `allowed_hosts` under [downloads]"
INATURALIST_PHOTO_HOSTS = ("static.inaturalist.org", "inaturalist-open-data.s3.amazonaws.com")

_INATURALIST_ORIGINAL = re.compile(
    rf"^(https?://(?:{'|'.join(map(re.escape, INATURALIST_PHOTO_HOSTS))})/photos/\d+/)original\b"
)
_MAX_URL_LENGTH = 8_000
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# These are not public, although some releases of Python say that they are. The last is the address
# at which an Azure machine reaches its host.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))


def is_public(address: str) -> bool:
    """Says whether an IP address is on the open internet.

    An IPv6 address that wraps an IPv4 address is judged by the one inside.
    """
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        translated = IPv4Address(int(ip) & 0xFFFF_FFFF) if ip in _NAT64 else None
        if wrapped := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(wrapped))
        return ip in _GLOBAL_UNICAST and ip.is_global and ip.teredo is None
    return ip.is_global and not ip.is_multicast and not any(ip in net for net in _SPECIAL)


def is_allowed(url: URL, allowed_hosts: Collection[str]) -> bool:
    """Says whether a URL's host, with or without its port, is one of those listed."""
    host = f"[{url.host}]" if ":" in (url.host or "") else url.host
    return any(name.lower() in (url.host, host, f"{host}:{url.port}") for name in allowed_hosts)


def checked_url(text: str, allowed_hosts: Collection[str]) -> URL:
    """Parses a URL, and raises `UnusableError` unless it is http or https and may be fetched.

    A private IP address is refused here, unless it is allowed. A host's name is checked later, when
    it is connected to.
    """
    try:
        url = URL(text)
        is_http = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        is_http = False
    if not is_http or len(text) > _MAX_URL_LENGTH:
        raise UnusableError(Reason.FORBIDDEN_URL, "it is no valid http or https URL")
    if not is_allowed(url, allowed_hosts) and _is_private_literal(url.host or ""):
        raise not_public(url)
    return url


def not_public(url: URL) -> UnusableError:
    """Returns the error for a URL whose host has no public address."""
    return UnusableError(Reason.FORBIDDEN_URL, f"{url.host} {NOT_PUBLIC}")


def mirrored(url: str, mirrors: Mapping[str, str]) -> str:
    """Returns the URL at its mirror, or unchanged if it has none.

    A mirrored prefix matches only up to a `/`, so that a row can't add to the mirror's host name.
    """
    for start, mirror in mirrors.items():
        if url.startswith(prefix := start.rstrip("/") + "/"):
            return f"{mirror.rstrip('/')}/{url.removeprefix(prefix)}"
    return url


def resized(url: str, size: str) -> str:
    """Rewrites the URL of an original iNaturalist photo to that of another size.

    iNaturalist keeps each photo in several sizes, and GBIF links to the largest. Other URLs are
    unchanged.
    """
    return _INATURALIST_ORIGINAL.sub(rf"\g<1>{size}", url)


def _is_private_literal(host: str) -> bool:
    """Says whether a host is written as an IP address that is not public."""
    try:
        return not is_public(host)
    except ValueError:  # the host is a name, and no address
        return False
