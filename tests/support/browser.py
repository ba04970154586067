"""Drives headless Chromium through its DevTools pipe, so that no port is opened."""

import base64
import fcntl
import json
import os
import select
import signal

_FLAGS = (
    *("--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe", "--hide-scrollbars"),
    *("--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
_PATIENCE = 300  # seconds
_KEY_CODES = {"Tab": 9, "Enter": 13}


class Browser:
    """One tab. `problems` and `requests` are those since the page was opened."""

    def __init__(self, chromium, profile):
        (commands, self._commands), (self._replies, replies) = os.pipe(), os.pipe()
        theirs = [fcntl.fcntl(end, fcntl.F_DUPFD_CLOEXEC, 5) for end in (commands, replies)]
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # it refuses to start as root otherwise
        self._process = os.posix_spawn(
            chromium,
            [chromium, *_FLAGS, *sandbox, f"--user-data-dir={profile}", "about:blank"],
            {**os.environ, "XDG_CONFIG_HOME": str(profile), "XDG_CACHE_HOME": str(profile)},
            file_actions=[
                *((os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)),
                *((os.POSIX_SPAWN_DUP2, end, number) for number, end in enumerate(theirs, 3)),
            ],
        )
        for end in (commands, replies, *theirs):
            os.close(end)
        self._unread, self._sent, self._session, self._events = b"", 0, {}, []
        target = self.send("Target.createTarget", url="about:blank")["targetId"]
        self._session = self.send("Target.attachToTarget", targetId=target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.send(f"{domain}.enable")

    def close(self):
        self._session = {}
        try:
            self.send("Browser.close")
        except BaseException:
            os.kill(self._process, signal.SIGKILL)
            raise
        finally:
            os.waitpid(self._process, 0)
            os.close(self._commands)
            os.close(self._replies)

    def send(self, method, **parameters):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        os.write(self._commands, json.dumps(message).encode() + b"\0")
        while (reply := self._receive()).get("id") != self._sent:
            pass
        assert "error" not in reply, reply
        return reply["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            assert select.select([self._replies], [], [], _PATIENCE)[0], "Chromium does not answer"
            data = os.read(self._replies, 1 << 20)
            assert data, "Chromium has ended"
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        self._events.append(message := json.loads(text))
        return message

    def open(self, path, fragment="", *, width=1280, scheme="light"):
        self.send(
            "Emulation.setDeviceMetricsOverride", width=width, height=900, deviceScaleFactor=1, mobile=False
        )
        self.send("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        self._events.clear()
        self.send(
            "Page.navigate", url=f"{path.as_uri()}?{self._sent}{fragment}"
        )  # a new query loads it afresh
        while not self._seen("Page.loadEventFired"):
            self._receive()
        return self

    def _seen(self, *methods):
        return [each["params"] for each in self._events if each.get("method") in methods]

    @property
    def problems(self):
        """Exceptions, dialogs, and whatever the console shows, such as a breach of the security policy."""
        self.evaluate("0")
        return self._seen(
            "Runtime.exceptionThrown",
            "Runtime.consoleAPICalled",
            "Log.entryAdded",
            "Page.javascriptDialogOpening",
        )

    @property
    def requests(self):
        return [each["request"]["url"].partition("?")[0] for each in self._seen("Network.requestWillBeSent")]

    def evaluate(self, expression):
        reply = self.send("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")

    def each(self, selector, expression):
        """The value of `expression` for each `element` that matches."""
        return self.evaluate(
            f"[...document.querySelectorAll({json.dumps(selector)})].map(element => {expression})"
        )

    def texts(self, selector):
        return self.each(selector, "element.innerText.replace(/\\s+/g, ' ').trim()")

    def click(self, selector):
        assert self.each(selector, "element.click()"), selector
        self.settle()

    def choose(self, selector, value):
        event = "new Event('input', {bubbles: true})"
        assert self.each(selector, f"(element.value = {json.dumps(value)}, element.dispatchEvent({event}))")

    def press(self, *keys):
        for key in keys:
            text = {"Enter": "\r", "Tab": ""}.get(key, key)
            code = _KEY_CODES.get(key, 0)
            self.send(
                "Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code
            )
            self.send("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)
        self.settle()

    def settle(self):
        """Waits until pending events have run and the page is drawn."""
        self.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")

    def screenshot(self, path):
        size = self.send("Page.getLayoutMetrics")["cssContentSize"]
        shot = self.send("Page.captureScreenshot", captureBeyondViewport=True, clip={**size, "scale": 1})
        path.write_bytes(base64.b64decode(shot["data"]))
