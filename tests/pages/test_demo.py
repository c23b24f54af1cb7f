import re
import subprocess

import pytest
from playwright.sync_api import expect

from rigs.kiosks import PENPROOF, references, signer
from tests.pages.browser import DESKTOP, draw, press, shows

pytestmark = pytest.mark.system


@pytest.fixture
def address():
    with subprocess.Popen([PENPROOF, "demo", "--serve"], stdout=subprocess.PIPE, text=True) as demo:
        try:
            yield next(line for line in demo.stdout if "http" in line).strip()
        finally:
            demo.terminate()
    assert demo.returncode == 0


@pytest.mark.parametrize(("size", "by"), [(DESKTOP, "pen"), ((375, 667), "finger")])
def test_a_newcomer_enrols_signs_and_forges(address, open_page, size, by):
    page = open_page(address, size, has_touch=True, is_mobile=by == "finger")

    def sign(signature, state=None):
        draw(page, signature, by=by, every=3)
        shows(page, "press Done", state)
        expect(page.locator("button.primary:visible")).to_be_in_viewport(ratio=1)
        press(page, "Done")

    def score(state):
        shows(page, "an accept needs", state)
        return float(re.search(r"Score (\S+);", page.locator("#verdict").inner_text())[1])

    sign(references()[0])
    shows(page, "Signature 2 of 3")
    sign(references()[0])
    shows(page, "came twice", "demo-refused")
    for number in (1, 2):
        shows(page, f"Signature {number + 1} of 3")
        sign(references()[number], "demo-enrol" if number == 1 else None)
    shows(page, "You are enrolled", "demo-enrolled")
    press(page, "Next: sign")
    sign(references()[3])
    genuine = score("demo-signed")
    press(page, re.compile("forg"))
    expect(page.get_by_role("img", name="The signature to forge")).to_be_visible()
    sign(signer().forge(), "demo-forge")
    assert score("demo-forged") < genuine
    expect(page.locator("#verdict")).to_contain_text("forgery")
