"""Headless Chromium and Firefox, driven over WebDriver BiDi, which both speak.

They open only local files. Names don't resolve in them, and nothing is downloaded to run them.
"""

import base64
import http.client
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path

import websocket

PROGRAMS = {"chromium": ["chromium", "chromedriver"], "firefox": ["firefox-esr"]}
KEYS = {"Tab": "\ue004", "Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009"}
KEYS |= {"Escape": "\ue00c", "Backspace": "\ue003", "Space": " "}
KEYS |= {"Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015"}

_PATIENCE = 60
_CHROMIUM_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-features=BackForwardCache,RenderDocument,SpareRendererForSitePerProcess",
    "--disable-gpu",
    "--disable-sync",
]
_FIREFOX_SETTINGS = {
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.download.alwaysOpenPanel": False,
    "browser.download.folderList": 2,
    "browser.newtabpage.enabled": False,
    "browser.startup.page": 0,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.ipc.processPrelaunch.enabled": False,
    "extensions.update.enabled": False,
    "fission.autostart": False,
    "layout.frame_rate": 10,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "toolkit.telemetry.enabled": False,
}


def is_installed(name):
    return all(map(shutil.which, PROGRAMS[name]))


@contextmanager
def started(name, folder):
    """A `Browser`, which keeps its profile and its downloads under `folder`."""
    downloads = Path(folder) / "downloads"
    downloads.mkdir(parents=True)
    with ExitStack() as stack:
        yield {"chromium": _chromium, "firefox": _firefox}[name](stack, Path(folder), downloads)


class Browser:
    """One tab. Elements are named by CSS selectors, and input goes the way that a user's does."""

    def __init__(self, address, downloads, new_session=False):
        self._socket = websocket.create_connection(
            address, _PATIENCE, suppress_origin=True, http_no_proxy=["*"]
        )
        self._numbers, self._downloads = count(1), downloads
        self.errors = []
        """What the pages have thrown or logged as an error."""
        if new_session:
            self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **params):
        number = next(self._numbers)
        self._socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self._socket.recv())).get("id") != number:
            if message.get("params", {}).get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, path, fragment=""):
        """Loads the file afresh, even if it is open already."""
        url = f"{Path(path).absolute().as_uri()}?{next(self._numbers)}{fragment}"
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def resize(self, width, height):
        size = {"width": width, "height": height}
        self.send("browsingContext.setViewport", context=self.context, viewport=size)

    def value(self, expression):
        """What a JavaScript expression gives or promises, as JSON holds it."""
        wrapped = f"(async () => JSON.stringify(await ({expression}) ?? null))()"
        return json.loads(self._evaluate(wrapped)["value"])

    def wait(self, expression):
        """The expression's value, once it is true."""
        return _eventually(lambda: self.value(expression), expression)

    def texts(self, selector):
        return self.value(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(e => e.textContent)"
        )

    def click(self, selector):
        found = f"document.querySelector({json.dumps(selector)})"
        self.wait(f"{found} !== null")
        node = self._evaluate(f"{found}.scrollIntoView({{block: 'center'}}), {found}")
        origin = {"type": "element", "element": {"sharedId": node["sharedId"]}}
        steps = [{"type": "pointerMove", "x": 0, "y": 0, "origin": origin}]
        self._act("pointer", steps + [{"type": f"pointer{w}", "button": 0} for w in ("Down", "Up")])

    def press(self, *keys):
        """Each is a character, a name in `KEYS`, or a chord such as "Control+z"."""
        steps = []
        for chord in keys:
            held = [KEYS.get(key, key) for key in (chord.split("+") if chord[1:] else chord)]
            steps += [{"type": "keyDown", "value": key} for key in held]
            steps += [{"type": "keyUp", "value": key} for key in held[::-1]]
        self._act("key", steps)

    def downloaded(self, name, to):
        """Waits until the page has saved a file of that name, and moves it."""
        file = self._downloads / name
        _eventually(lambda: [*self._downloads.iterdir()] == [file] and file.stat().st_size, name)
        return Path(shutil.move(file, to))

    def screenshot(self, path, whole=False):
        origin = "document" if whole else "viewport"
        picture = self.send(
            "browsingContext.captureScreenshot", context=self.context, origin=origin
        )
        Path(path).write_bytes(base64.b64decode(picture["data"]))

    def _evaluate(self, expression):
        target = {"context": self.context}
        reply = self.send(
            "script.evaluate", expression=expression, target=target, awaitPromise=True
        )
        assert reply["type"] == "success", reply["exceptionDetails"]["text"]
        return reply["result"]

    def _act(self, device, steps):
        actions = [{"type": device, "id": device, "actions": steps}]
        self.send("input.performActions", context=self.context, actions=actions)


def _chromium(stack, folder, downloads, flags=()):
    port = _launch(stack, ["chromedriver", "--port=0"], folder, r"successfully on port (\d+)")

    def request(method, path, body):
        connection = http.client.HTTPConnection("127.0.0.1", int(port), timeout=_PATIENCE)
        connection.request(method, path, json.dumps(body))
        reply = json.load(connection.getresponse())["value"]
        connection.close()
        return reply

    flags = [*_CHROMIUM_FLAGS, *flags, f"--user-data-dir={folder / 'profile'}"]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    settings = {
        "download.default_directory": str(downloads),
        "profile.default_content_setting_values.automatic_downloads": 1,
    }
    options = {"binary": shutil.which("chromium"), "args": flags, "prefs": settings}
    wanted = {"webSocketUrl": True, "goog:chromeOptions": options}
    session = request("POST", "/session", {"capabilities": {"alwaysMatch": wanted}})
    assert "sessionId" in session, session
    stack.callback(request, "DELETE", f"/session/{session['sessionId']}", {})
    return Browser(session["capabilities"]["webSocketUrl"], downloads)


def _firefox(stack, folder, downloads):
    (profile := folder / "profile").mkdir()
    settings = _FIREFOX_SETTINGS | {"browser.download.dir": str(downloads)}
    lines = [f"user_pref({json.dumps(k)}, {json.dumps(v)});\n" for k, v in settings.items()]
    (profile / "user.js").write_text("".join(lines))
    command = ["firefox-esr", "--headless", "--no-remote", "--profile", str(profile)]
    address = _launch(stack, [*command, "--remote-debugging-port=0"], folder, r"on (ws://\S+)\n")
    return Browser(f"{address}/session", downloads, new_session=True)


def _launch(stack, command, folder, pattern):
    """Starts a program until the stack closes, and returns what it says of where it listens."""
    log = folder / "log.txt"
    environment = os.environ | {"HOME": str(folder), "MOZ_CRASHREPORTER_DISABLE": "1"}
    with log.open("w") as file:
        process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
    stack.callback(process.wait)
    stack.callback(process.terminate)

    def announced():
        assert process.poll() is None, log.read_text()
        return re.search(pattern, log.read_text())

    return _eventually(announced, f"the start of {command[0]}")[1]


def _eventually(look, what):
    deadline = time.monotonic() + _PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.05)
    return found
