"""The fleet report in a browser."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.fleet.made_up_reports import NOW, day, history
from trainer.fleet.overview import fleet_overview
from trainer.fleet.page import render


@pytest.mark.system
@pytest.mark.parametrize("width", [400, 1200])
def test_the_page_stands_alone_and_fits_its_window(tmp_path, open_page, width):
    rng = np.random.default_rng(0)
    usual = [day(rng, ago, 1) for ago in range(30, 5, -1)]
    worse = [day(rng, ago, 2, away=0.4) for ago in range(5, 0, -1)]
    kiosks = {"north": history(usual + worse), "south": history(usual), "new": None}
    (path := tmp_path / "fleet.html").write_text(render(fleet_overview(kiosks, [], 2, NOW)))
    page = open_page(path.as_uri(), size=(width, 800))
    expect(page.locator("#warnings li").first).to_contain_text("Release 2 turns more customers")
    expect(page.locator("#releases .tag")).to_have_text(["worse"])
    expect(page.locator("#branches tbody th")).to_have_text(["north", "south"])
    expect(page.locator("svg circle")).to_have_count(30)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
