"""The page of --html, in a real browser."""
import base64
import re

import pytest
from client_support import ctl, output
from job_recordings import mpi_job
from web_browser import chromium

pytestmark = pytest.mark.release

HOSTILE = "<img src=x onerror=alert(1)>'\"&amp;</td></svg><script>document.title='x'</script>"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    mpi_job(folder, [[30] * 20, [30] * 19 + [54], [30] * 20], hosts=["node0", HOSTILE, "n\x1b[2Jöde"])
    assert output(ctl("report", "--html", folder / "page.html", folder)) == ""
    with chromium() as browser:
        browser.open((folder / "page.html").as_uri())
        yield browser


def test_the_verdict_comes_first_then_ranks_timelines_and_topology(page):
    order = page.run("return [...document.querySelectorAll('section')].map(section => section.id)")
    assert [name for name in order if name in ("verdict", "ranks", "timelines", "topology")] \
        == ["verdict", "ranks", "timelines", "topology"] and order[0] == "verdict"
    assert "wait for rank 39" in page.texts("#verdict")[0]
    assert page.texts("#ranks tr.marked td")[0] == "39" and page.texts("#topology .cpus span") == ["0", "1"]
    widths = page.run("return [...document.querySelectorAll('#ranks .marked i')].map(i => i.offsetWidth)")
    assert widths[0] / sum(widths) == pytest.approx(0.9, abs=0.02)
    assert page.run("return document.querySelector('#timelines path').getBBox().height") == pytest.approx(50)


def test_names_stay_text_and_nothing_is_loaded(page):
    assert HOSTILE in page.texts("#hosts td") and "n?[2Jöde" in page.texts("#hosts td")
    assert page.run("return document.querySelectorAll('script, img, link, iframe, [src]').length") == 0
    assert page.run("return performance.getEntriesByType('resource').length") == 0
    assert page.errors() == []


def test_it_fits_a_phone_and_a_sheet_of_paper(page):
    page.resize(400, 800)
    assert page.run("return document.documentElement.scrollWidth") <= 400
    page.resize(688, 1000)  # A4 within the margins
    page.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert page.run("return document.documentElement.scrollWidth") <= 688
    pdf = base64.b64decode(page.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
    assert 1 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 4
