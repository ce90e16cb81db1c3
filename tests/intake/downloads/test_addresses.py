"""The address rule, as pure functions: nothing here opens a connection."""

from datetime import UTC, datetime
from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bitesurv.errors import UnusableError
from bitesurv.intake.downloads.urls import checked_url, is_public, mirrored
from bitesurv.retrying import retry_after_s


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1"),
        *("100.64.0.1", "192.0.0.100", "198.18.0.1", "224.0.0.1", "255.255.255.255"),
        *("::", "::1", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::10.0.0.1", "2001:db8::1"),
    ],
)
def test_not_public(address):
    assert not is_public(address)


def test_public():
    assert all(map(is_public, ["93.184.216.34", "2a00:1450::1", "64:ff9b::93.184.216.34"]))


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_changes_nothing(ip):
    wrapped = f"::ffff:{ip}", f"64:ff9b::{ip}", str(IPv6Address(0x2002 << 112 | int(ip) << 80))
    assert {is_public(address) for address in wrapped} == {is_public(str(ip))}


@pytest.mark.parametrize(
    "url",
    [
        *("file:///a.jpg", "ftp://a.invalid/a", "http:///a", "http://a.invalid:x/", "http://[/"),
        *("http://10.0.0.1:81/", "http://[::1]/", "http://10.0.0.1:80@10.0.0.2/"),
    ],
)
def test_refused_urls(url):
    with pytest.raises(UnusableError, match="forbidden_url"):
        checked_url(url, ["10.0.0.1:80"])


def test_named_hosts_are_allowed():
    assert checked_url("http://10.0.0.1/a", ["10.0.0.1:80"]).path == "/a"
    assert checked_url("http://[::1]:81/a", ["::1"]).path == "/a"


def test_a_mirror_replaces_whole_names_only():
    mirrors = {"https://a.invalid": "http://b.invalid/a/"}
    assert mirrored("https://a.invalid/1.jpg", mirrors) == "http://b.invalid/a/1.jpg"
    assert mirrored("https://a.invalid.test/1", mirrors) == "https://a.invalid.test/1"


def test_retry_after():
    now = datetime(2024, 5, 1, 12, tzinfo=UTC)
    headers = ["7", "Wed, 01 May 2024 12:01:00 GMT", "Wed, 01 May 2024 11:00:00 GMT", "soon", ""]
    assert [retry_after_s(header, now) for header in headers] == [7, 60, 0, 0, 0]
