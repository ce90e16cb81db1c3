"""Using the pages as a person does."""

from playwright.sync_api import expect

expect.set_options(timeout=60_000)


def touch_screen(width, height):
    return {"viewport": {"width": width, "height": height}, "has_touch": True, "is_mobile": True}


PHONE, TABLET = touch_screen(390, 664), touch_screen(768, 1024)


def answer(page, question, text):
    page.get_by_role("dialog").get_by_label(question).fill(text)
    page.keyboard.press("Enter")


def idle(page):
    """Waits until the page takes keys, which it ignores while busy or while a dialog is closing.
    `expect` would look only once a second."""
    assert page.evaluate("""async () => {
        const isClosing = () => document.querySelector("dialog:not([open])");
        const isIdle = () => document.body.ariaBusy === "false" && !isClosing();
        const until = Date.now() + 60_000;
        while (!isIdle() && Date.now() < until) await new Promise((on) => setTimeout(on, 10));
        return isIdle();
    }""")


def says(page, message):
    idle(page)
    expect(page.locator("#message")).to_contain_text(message)


def press(page, key, message=None):
    idle(page)
    page.keyboard.press(key)
    if message:
        says(page, message)


def sign_in(page, client, name):
    page.goto(f"{client.url}/review")
    answer(page, "Your name", name)
    idle(page)
    return page


def open_list(page, name):
    idle(page)
    page.click(f"#lists [value={name}]")
    idle(page)


def find(page, text):
    idle(page)
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")
    idle(page)


def shown(page):
    """The id of the photo under review."""
    idle(page)
    expect(page.locator("#desk")).to_be_visible()
    return page.locator("#desk").get_attribute("data-submission")
