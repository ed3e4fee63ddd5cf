"""Sets up examples/web as its documentation says, and opens it in Chromium."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from playwright.sync_api import sync_playwright

EXAMPLE_DIRECTORY = Path(__file__).parents[2] / "examples/web"


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@contextmanager
def open_web_example(directory, model_file, chromium_flags=()):
    """Copy the example into `directory` with `model_file`, serve it, and yield the page once it is ready."""
    shutil.copytree(
        EXAMPLE_DIRECTORY, directory, ignore=shutil.ignore_patterns("node_modules"), dirs_exist_ok=True
    )
    subprocess.run(
        ["npm", "install", "--silent", "--no-audit", "--prefer-offline"], cwd=directory, check=True
    )
    model_file.write(directory / "model.tflite")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "this test needs Chromium on PATH"
    handler = partial(QuietHandler, directory=directory)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            browser = playwright.chromium.launch(
                executable_path=chromium, args=["--disable-gpu", *chromium_flags]
            )
            page = browser.new_context().new_page()
            page.set_default_timeout(120_000)
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            assert not wait_for_result(page)["error"]
            yield page
        finally:
            server.shutdown()


def wait_for_result(page):
    """Return the text of the page's three outputs, by element ID, once it shows a status or an error."""
    return page.wait_for_function(
        """() => {
            const result = {};
            for (const id of ["text", "status", "error"]) {
                result[id] = document.getElementById(id).textContent;
            }
            return (result.error || /^(Ready|Confidence|No text)/.test(result.status)) && result;
        }"""
    ).json_value()


def drop_file(page, content, name="line.png"):
    """Drop a file with the bytes `content` on the page, and return as `wait_for_result` does."""
    page.evaluate(
        """([hex, name]) => {
            for (const id of ["status", "error"]) document.getElementById(id).textContent = "";
            const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File([Uint8Array.fromHex(hex)], name));
            document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
        }""",
        [content.hex(), name],
    )
    return wait_for_result(page)
