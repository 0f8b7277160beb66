"""The page, in headless Chromium, whose microphone plays a file."""

import re
import shutil

import pytest
import soundfile
from playwright.sync_api import expect, sync_playwright
from toys import TOYS, WAKE_WORD, beeps, picture, picture_files, sound_files, spaced

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
TOKEN = "0123456789abcdef"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")


@pytest.fixture(scope="module")
def page(served, tmp_path_factory):
    address, sound = served(TOYS, "--token", TOKEN), tmp_path_factory.mktemp("page") / "microphone.wav"
    soundfile.write(sound, spaced(WAKE_WORD, pause=0.4), 16_000)
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={sound}",
    ]
    with sync_playwright() as playwright:
        page, faults = playwright.chromium.launch(executable_path=CHROMIUM, args=flags).new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: address in request.url or faults.append(request.url))
        page.goto(address)
        page.get_by_label("Token").fill(TOKEN)
        page.get_by_role("button").click()
        expect.set_options(timeout=20_000)
        yield page
        assert not faults


def tried(page, task, button, *texts):
    card = page.locator(f"#{task}")
    for index, text in enumerate(texts):
        card.get_by_role("textbox").nth(index).fill(text)
    card.get_by_role("button", name=button).click()
    return card.locator("output")


def test_entities_are_marked_and_text_stays_text(page):
    output = tried(page, "tag", "Run", "😀 <img src=x> We met Jane Eyre today .")
    expect(output.locator("mark").last).to_have_text("Jane EyrePER")
    expect(output.locator("img")).to_have_count(0)


def test_text_models(page):
    expect(tried(page, "classify", "Run", "The soup was awful").locator(".bars span").first).to_have_text("neg")
    expect(tried(page, "lm", "Continue", "the cats")).to_contain_text(
        re.compile(r"the cats \w")
    )  # The draw has no seed.
    expect(tried(page, "lm", "Score", "the cats were full")).to_contain_text("Perplexity")
    expect(tried(page, "translate", "Run", "120").locator("table")).to_contain_text("nil")
    expect(tried(page, "embed", "Similar", "cat")).to_contain_text("dog")
    expect(tried(page, "embed", "is to", "", "cat", "dog", "zebra")).to_contain_text("no vector for 'zebra'")
    expect(tried(page, "music", "Compose").locator("canvas")).to_be_visible()
    tried(page, "music", "Play")


def test_uploads(page, tmp_path):
    page.locator("#caption input").set_input_files(picture_files([picture("red")], tmp_path))
    expect(page.locator("#caption output")).to_contain_text("red")
    page.locator("#transcribe input").set_input_files(sound_files([beeps("cab ab")], tmp_path))
    expect(page.locator("#transcribe output")).to_have_text("cab ab")


def test_the_microphone(page):
    tried(page, "transcribe", "Record")
    expect(tried(page, "wake", "Listen").locator("p").nth(1)).to_contain_text("Heard at")
    tried(page, "wake", "Stop")
    with page.expect_response("**/predict") as answered:
        tried(page, "transcribe", "Stop")
    assert "a" in answered.value.json()["results"][0]["text"]
