from urllib.parse import urlsplit

import pytest

from onlooker.workflows.listening import url_of


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "::1"])
def test_a_printed_address_gives_back_its_host_and_port(host):
    parts = urlsplit(url_of(host, 8080))
    assert (parts.hostname, parts.port) == (host, 8080)
