"""The counter sources on the test PMUs, posing as Sapphire Rapids."""
import pytest
from fake_pmus import check_multiplexing, check_traffic, pmus  # noqa: F401
from machine import SAPPHIRE_RAPIDS

pytestmark = [pytest.mark.machine(cpu=SAPPHIRE_RAPIDS), pytest.mark.usefixtures("pmus"), pytest.mark.slow]


def test_ordinary_user_reads_what_is_programmed_and_what_perf_reads(service):
    check_traffic(service, ports=8)


def test_more_events_than_counters(service):
    check_multiplexing(service, ports=8)
