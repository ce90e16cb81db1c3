"""A feed and a webhook at a fixed address, for a store that is made once and opened in tests.

A feed is known by its address, so the stand-in is reached as a proxy, whatever its own port.
"""

import json
import os
from contextlib import contextmanager
from unittest import mock

from tests.intake.server import serving

ADDRESS = "http://127.0.0.1:9"
WEBHOOK = f"{ADDRESS}/hook"


@contextmanager
def platform_and_webhook(api):
    """Gives the stand-in for iNaturalist, and the list of what the webhook has heard."""
    heard = []
    for number in range(1, 8):
        api.add(number, geojson={"coordinates": [10.5, 4.5]})

    def answer(request):
        if request.command != "POST":
            return api(request)
        heard.append(json.loads(request.body))
        return request.reply()

    with (
        serving(answer) as server,
        mock.patch.dict(os.environ, http_proxy=server.url, no_proxy="", NO_PROXY=""),
    ):
        yield api, heard
