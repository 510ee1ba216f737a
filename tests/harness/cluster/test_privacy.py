"""A local run contacts nobody."""

import ipaddress
import os
import socket
import subprocess
import time
from contextlib import suppress

import psutil
import pytest

from ..helpers import COMMAND, toy_study, write_study


@pytest.fixture
def proxy():
    """A listener that never answers. Whoever connects stays in its backlog, to be counted."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        yield server


def proxied(proxy, home):
    """No setting but the proxy's: the product itself must switch everything off."""
    url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("RAY_") and not name.lower().endswith("_proxy")
    }
    names = ("http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")
    return kept | dict.fromkeys(names, url) | {"HOME": str(home)}


def test_a_local_run_sends_nothing_and_listens_on_loopback_alone(toy_data, tmp_path, proxy):
    home = tmp_path / "home"
    home.mkdir()
    study = write_study(tmp_path / "study.yaml", toy_study(toy_data))
    addresses = set()
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*COMMAND, "run", study, "--out", tmp_path / "out"]
    with subprocess.Popen(command, env=proxied(proxy, home), **options) as driver:
        while driver.poll() is None:
            with suppress(psutil.NoSuchProcess):
                root = psutil.Process(driver.pid)
                for process in (root, *root.children(recursive=True)):
                    for connection in process.net_connections():
                        ends = filter(None, (connection.laddr, connection.raddr))
                        addresses |= {(end.ip, process.name()) for end in ends}
            time.sleep(0.5)
        out, err = driver.communicate()
    assert driver.returncode == 0, err
    with pytest.raises(BlockingIOError):
        proxy.accept()

    def is_loopback(ip):
        return ipaddress.ip_address(ip.removeprefix("::ffff:")).is_loopback

    assert addresses
    assert [(ip, name) for ip, name in addresses if not is_loopback(ip)] == []
    assert not (home / ".ray").exists()
    # None of Ray's own output, on either stream.
    assert out.startswith("Comparison of"), out
    assert all(
        line[0].isdigit() or line.startswith(("Start", "warning")) for line in err.splitlines()
    )
