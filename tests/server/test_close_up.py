from playwright.sync_api import expect

from bitesurv.photos.close_ups import cut_close_ups
from bitesurv.photos.decode import decode_photo
from bitesurv.settings.night import PhotoSettings
from bitesurv.store.working_copies import write_pictures
from tests.demo.nights import drawing
from tests.server.browsing import press, sign_in
from tests.server.serving import pictured

BOX = {"xmin": 0.1, "ymin": 0.2, "xmax": 0.2, "ymax": 0.3}


def test_the_reviewer_sees_a_close_up_beside_each_photo_with_a_box(page, client, programme):
    rows = [pictured(programme, verdict={"box": BOX}) for _ in range(2)]
    programme.night(rows).publish()
    photo = decode_photo(drawing(0, side=2000), PhotoSettings())
    [cut] = cut_close_ups(photo, [tuple(BOX.values())], (0, 0, 1, 1))
    first = client.queue()[0]["sha256"]
    write_pictures(programme.store.files, first, photo.working_copy, [cut.jpeg])

    sign_in(page, client, "Ana")
    expect(page.locator("#close-up")).to_be_visible()
    expect(page.locator("#close-up")).to_have_js_property("naturalWidth", len(cut.pixels))
    press(page, "s", "Skipped")
    expect(page.locator("#photo")).to_be_visible()
    assert 0 < page.locator("#close-up").evaluate("image => image.naturalWidth") < len(cut.pixels)
