"""A real server on a free loopback port, and stores for it."""

import io
import socket
import threading
from contextlib import contextmanager

import requests
import uvicorn
from PIL import Image, ImageFilter

from bitesurv.filesystems.layout import working_copy_path
from bitesurv.server.app import create_app
from bitesurv.settings import Settings
from tests.demo.nights import drawing, models
from tests.surveillance.stores import photo

TOKEN = "a-token-that-is-long"


class Client(requests.Session):
    def __init__(self, port):
        super().__init__()
        self.port, self.url, self.trust_env = port, f"http://127.0.0.1:{port}", False

    def request(self, method, path, **options):
        return super().request(method, self.url + path, **{"timeout": 120} | options)

    def classify(self, content, **options):
        return self.post("/classify", files={"image": ("a.jpg", content)}, **options)

    def queue(self, **wanted):
        response = self.post("/review/queue", json=wanted)
        assert response.ok, response.text
        return response.json()["items"]

    def decide(self, row, **decision):
        defaults = {"submission_id": row["submission_id"], "action": "label", "reviewer": "Ana"}
        return self.post("/review/decisions", json=defaults | decision)

    def withdraw(self, recorded):
        return self.post(
            "/review/undo", json={"review_id": recorded["review_id"], "reviewer": "Ana"}
        )

    def history(self, **wanted):
        return self.post("/review/history", json=wanted).json()["entries"]


@contextmanager
def serving(store=None, token=None, chosen=None, **limits):
    settings = Settings(models=chosen or models(), server={"workers": 1} | limits)
    ready = threading.Event()
    app = create_app(settings, store, token, ready.set)
    server = uvicorn.Server(uvicorn.Config(app, log_level="error", timeout_graceful_shutdown=1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            assert ready.wait(120)
            with Client(listener.getsockname()[1]) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def blurred(content):
    buffer = io.BytesIO()
    Image.open(io.BytesIO(content)).filter(ImageFilter.GaussianBlur(25)).save(buffer, "JPEG")
    return buffer.getvalue()


def pictured(programme, label="aedes", verdict=(), **columns):
    """A report whose photo the model labelled, with its predictions and a working copy."""
    second = {"culex": "tick", "ant": "flea"}.get(label, "culex")
    chances = {label: 0.9, second: 0.1} if label else {}
    predictions = [{"model": "m", "class": name, "probability": p} for name, p in chances.items()]
    row = photo(
        label, verdict={"model": "m", "predictions": predictions} | dict(verdict), **columns
    )
    row["sha256"] = row["submission_id"][1:].zfill(64)
    programme.store.files.write(working_copy_path(row["sha256"]), drawing(0))
    return row
