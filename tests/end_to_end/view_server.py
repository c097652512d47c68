"""Starts `luge view`, and asks its server as the page does."""

import contextlib
import http.client
import json
import signal
import socket
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlencode, urlsplit

from luge_command import Luge
from running import PATIENCE_S, Word, started


class Server:
    def __init__(self, address: str) -> None:
        assert address, "luge view has ended"
        self.address = address
        self.port, self.root = urlsplit(address).port or 80, urlsplit(address).path

    def get(self, path: str, method: str = "GET", **headers: str) -> tuple[int, bytes]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as connection:
            connection.request(method, path, headers=headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def ask(self, route: str, method: str = "GET", **parameters: Any) -> Any:
        status = 202
        while status == 202:
            status, body = self.get(f"{self.root}api/{route}?{urlencode(parameters)}", method)
        assert status == 200, body
        return json.loads(body)

    def indexed(self) -> Any:
        while (trace := self.ask("trace"))["indexed"] < 1:
            time.sleep(0.02)
        return trace

    def picture(self) -> Any:
        trace = self.indexed()
        rows = ",".join(f"{lane['id']}:0-{lane['rows'] - 1}" for lane in trace["lanes"])
        end = trace["duration_ns"]
        return self.ask("viewport", **{"from": 0, "to": end, "step": end // 1000 + 1, "rows": rows, "exact": 1})

    def calls(self) -> dict[str, int]:
        return {row["name"]: row["calls"] for row in self.ask("stats")["rows"]}

    def send(self, data: bytes) -> bytes:
        """Gives all that comes back until the server hangs up."""
        with socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE_S) as connection:
            reply = b""
            with contextlib.suppress(ConnectionError):
                connection.sendall(data)
                while more := connection.recv(65536):
                    reply += more
            return reply


@contextlib.contextmanager
def viewing(luge: Luge, *arguments: Word, user: int | None = None, ending: int = signal.SIGINT) -> Iterator[Server]:
    with started([luge.path, "view", "--no-open", *arguments], luge.folder, user=user) as child:
        assert child.stdout is not None
        yield Server(child.stdout.readline().strip())
        child.send_signal(ending)
        assert child.wait(PATIENCE_S) == 0
