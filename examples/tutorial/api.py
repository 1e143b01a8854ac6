"""A tiny REST API on this machine, for the tutorial. It keeps its objects in memory.

A create under /slow is stored at once, and answered only after a minute.
"""

import itertools
import json
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

objects: dict[str, dict[str, object]] = {}
ids = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        members = [it for path, it in objects.items() if path.startswith(self.path + "/")]
        found = objects.get(self.path) or members
        self.reply(200 if found else 404, found)

    def do_POST(self) -> None:
        new = self.read() | {"id": str(next(ids))}
        objects[f"{self.path}/{new['id']}"] = new
        if self.path.startswith("/slow"):
            time.sleep(60)
        self.reply(201, new)

    def do_PUT(self) -> None:
        objects[self.path] = self.read() | {"id": self.path.rsplit("/", 1)[1]}
        self.reply(200, objects[self.path])

    def do_DELETE(self) -> None:
        self.reply(200, objects.pop(self.path, {}))

    def read(self) -> dict[str, object]:
        return dict(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def reply(self, status: int, value: object) -> None:
        body = json.dumps(value).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler)
    print(f"Serving http://127.0.0.1:{server.server_port}", flush=True)
    server.serve_forever()
