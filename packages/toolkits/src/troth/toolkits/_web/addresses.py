"""Which IP addresses belong to the public internet."""

from ipaddress import IPv4Address, IPv6Address, ip_network

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_IPV6_UNICAST = ip_network("2000::/3")
# `is_global` lets these through, in some or all releases of Python.
_NOT_PUBLIC = (
    ip_network("168.63.129.16/32"),  # Azure's agent on the host.
    ip_network("192.0.0.0/24"),  # Protocol assignments.
    ip_network("192.88.99.0/24"),  # 6to4 relays.
    ip_network("224.0.0.0/4"),  # Multicast.
    ip_network("2001::/23"),  # Protocol assignments, with Teredo's tunnels.
    ip_network("3fff::/20"),  # Documentation.
)


def destination(address: Address) -> Address:
    """Where packets end up: a mapped, NAT64 or 6to4 address stands for the IPv4 one inside it."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def is_public(address: Address) -> bool:
    address = destination(address)
    if address.version == 6 and address not in _IPV6_UNICAST:
        return False
    return address.is_global and not any(address in network for network in _NOT_PUBLIC)
