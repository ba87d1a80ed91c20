"""A webhook on loopback, which records what it gets."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import spec


@dataclass
class Call:
    path: str
    headers: dict  # with names in lower case
    raw: bytes
    body: dict
    port: int  # of the connection, at the service's end


@dataclass
class Raw:
    """A tool returns this to choose the whole HTTP answer."""

    body: bytes = b""
    status: int = 200
    headers: tuple = ()


class HangUpError(Exception):
    """A tool raises this to close the connection with no answer."""


def slow(s, v=None):
    time.sleep(s)
    return v


def boom():
    raise RuntimeError("it broke")


def parameters(*required, optional=()):
    properties = {name: {} for name in (*required, *optional)}
    return {"type": "object", "properties": properties, "required": list(required)}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        call = Call(
            self.path,
            {k.lower(): v for k, v in self.headers.items()},
            raw,
            spec.parse(raw),
            self.client_address[1],
        )
        self.server.calls.append(call)
        try:
            answer = self.server.answer(call.body)
        except HangUpError:
            self.close_connection = True
            return
        self.send_response(answer.status)
        for name, value in (("Content-Length", len(answer.body)), *answer.headers):
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(answer.body)

    def log_message(self, *_):
        pass


class ToolServer(ThreadingHTTPServer):
    """Serves echo, slow, add and boom. Use it as `mayfly.run(code, **tools.fields())`."""

    request_queue_size = 2048
    block_on_close = False

    def __init__(self, tls=None):
        """`tls` is an ssl.SSLContext, for https."""
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}/tools"
        self.calls = []
        self.functions = {}
        self.declarations = {}
        self.add("echo", lambda **arguments: arguments, parameters=parameters(optional=["v"]))
        self.add("slow", slow, parameters=parameters("s", optional=["v"]))
        self.add("add", lambda a, b: a + b, parameters=parameters("a", "b"))
        self.add("boom", boom, parameters=parameters())
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def add(self, name, function, /, **declaration):
        """Adds or replaces a tool. An exception from `function` becomes an error answer."""
        self.functions[name] = function
        self.declarations[name] = {"name": name, **declaration}

    def fields(self, *names, **changes):
        """`tools` and `callback_url` for these tools or all, as in `fields(add={"timeout_ms": 5})`."""
        tools = [{**self.declarations[name], **changes.get(name, {})} for name in names or self.declarations]
        return {"tools": tools, "callback_url": self.url}

    def received(self):
        return [(call.body["tool"], call.body["arguments"]) for call in self.calls]

    def answer(self, body):
        try:
            result = self.functions[body["tool"]](**body["arguments"])
        except HangUpError:
            raise
        except Exception as error:
            return Raw(json.dumps({"error": str(error)}).encode())
        return result if isinstance(result, Raw) else Raw(json.dumps({"result": result}).encode())

    def handle_error(self, *_):
        """The service may hang up on a slow answer."""

    def stop(self):
        self.shutdown()
        self.server_close()
        for call in self.calls[:50]:
            spec.check_value(call.body, "WebhookCall")
