"""hwmond-prometheus.service under real systemd."""
import pytest
from harness import wait_for

pytestmark = pytest.mark.slow

SCRAPE = ["bash", "-c",
          r"exec 3<>/dev/tcp/127.0.0.1/9947; printf 'GET /metrics HTTP/1.0\r\n\r\n' >&3; cat <&3"]


def test_the_sandboxed_exporter_serves_the_public_tier(guest, service):
    service.restart(["system"], {})
    guest.run("systemctl start hwmond-prometheus")
    try:
        text = wait_for(lambda: "cpu_busy_ratio{" in (got := guest.run(SCRAPE, check=False).stdout) and got,
                        "a scrape")
        assert 'tier="public"' in text
    finally:
        guest.run("systemctl stop hwmond-prometheus")
    assert guest.output("systemctl show -P Result hwmond-prometheus").strip() == "success"
