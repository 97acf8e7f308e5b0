"""A webhook, a mail server and a proxy on the loopback address."""

import base64
import email
import email.policy
import json
import select
import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class _Receiver(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler):
        super().__init__(("127.0.0.1", 0), handler)
        self.port = self.server_address[1]
        self.messages = []  # each with a "title" and a "message"
        self.refusing = False
        self.stalling = False  # It answers a little at a time, and never ends.
        self.cut_off = threading.Event()  # a stalled client has left
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.stalling = False
        self.shutdown()
        self.server_close()

    def stall(self, connection, piece):
        """Write until the client leaves. One more write would reset it, and `ssl` then leaks its socket."""
        try:
            while self.stalling:
                connection.sendall(piece)
                if select.select([connection], [], [], 0.02)[0] and not connection.recv(65536):
                    return self.cut_off.set()
        except OSError:
            self.cut_off.set()

    def take(self):
        taken, self.messages = self.messages, []
        return taken

    def titles(self):
        return [message["title"] for message in self.take()]


class Webhook(_Receiver):
    def __init__(self, tls=None):
        super().__init__(_Post)
        self._tls = tls
        self.address = f"{'jsons' if tls else 'json'}://127.0.0.1:{self.port}/hook/SECRET-TOKEN"
        self.before_answering = lambda: None
        self.status_for = lambda _body: 200
        self.gets = []  # the paths
        self.page = b""  # what a GET is answered with

    def get_request(self):
        connection, address = super().get_request()
        return self._tls.wrap_socket(connection, server_side=True) if self._tls else connection, address


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.stalling:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nX-Wait: ")
            self.server.stall(self.connection, b".")
            return
        status = 503 if self.server.refusing else self.server.status_for(body)
        if status == 200:
            self.server.messages.append(body | {"path": self.path})
        if self.server.before_answering() != "hang up":
            self.send_response(status)
            self.send_header("Location", "/sign-in")
            self.end_headers()

    def do_GET(self):
        self.server.gets.append(self.path)
        self.send_response(503 if self.server.refusing else 200)
        self.end_headers()
        self.wfile.write(self.server.page)

    def log_message(self, *_):
        pass


class MailServer(_Receiver):
    def __init__(self):
        super().__init__(_Smtp)
        self.address = f"mailto://127.0.0.1:{self.port}?from=watch@example.test&to=dba@example.test"
        self.refused = {}  # the reply code, by recipient
        self.logins = []  # each as AUTH PLAIN gave it


class _Smtp(StreamRequestHandler):
    def handle(self):
        if self.server.refusing:
            self.wfile.write(b"421 closed\r\n")
            return
        if self.server.stalling:
            self.server.stall(self.connection, b"220-wait\r\n")
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"RCPT" and (
                code := self.server.refused.get(line.decode().split("<")[1].strip(">\r\n"))
            ):
                self.wfile.write(b"%d no\r\n" % code)
                continue
            if verb == b"EHLO":
                self.wfile.write(b"250-hello\r\n250 AUTH PLAIN\r\n")
                continue
            if verb == b"AUTH":
                self.server.logins.append(base64.b64decode(line.split()[2]).decode().split("\0")[1:])
                self.wfile.write(b"235 welcome\r\n")
                continue
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(text, policy=email.policy.default)
                body = mail.get_body(("plain",)).get_content()
                self.server.messages.append({"title": mail["Subject"], "message": body, "mail": mail})
            self.wfile.write(b"221 bye\r\n" if verb == b"QUIT" else b"250 ok\r\n")


class Proxy(_Receiver):
    """It passes requests on to the loopback address only."""

    def __init__(self):
        super().__init__(_Forward)
        self.address = f"127.0.0.1:{self.port}"
        self.status = 200  # Any other is its own answer.
        self.challenges = None  # by each Proxy-Authorization it takes: its next challenge, or "" to let in
        self.passed = []  # the ports


class _Forward(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    rbufsize = 0  # The body is passed on from the socket.
    _expected = False  # a further step of a sign-in, which must come on the same connection

    def do_CONNECT(self):
        server, is_tunnel = self.server, self.command == "CONNECT"
        url = urlsplit(f"//{self.path}" if is_tunnel else self.path)
        if server.stalling:
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Wait: ")
            server.stall(self.connection, b".")
        elif server.status != 200 or url.hostname not in ("127.0.0.1", "localhost"):
            self._refuse(403 if server.status == 200 else server.status, "Location", "/sign-in")
        elif challenge := self._challenge():
            self._refuse(407, "Proxy-Authenticate", challenge)
            return
        else:
            server.passed.append(url.port)
            with socket.create_connection(("127.0.0.1", url.port)) as far:
                if is_tunnel:
                    self.wfile.write(b"HTTP/1.1 200 Connected\r\n\r\n")
                else:
                    head = [f"{self.command} {url.path} HTTP/1.0", *map(": ".join, self.headers.items())]
                    far.sendall("\r\n".join([*head, "", ""]).encode())
                self._relay(far)
        self.close_connection = True

    do_GET = do_POST = do_CONNECT

    def _challenge(self):
        if (challenges := self.server.challenges) is None:
            return ""
        login, steps = self.headers["Proxy-Authorization"], list(challenges)
        if login != (self._expected or steps[0]):
            return steps[0].split()[0]
        self._expected = challenges[login] and steps[steps.index(login) + 1]
        return challenges[login]

    def _refuse(self, status, *header):
        for _ in range(int(self.headers["Content-Length"] or 0)):
            self.rfile.read(1)
        self.send_response(status)
        self.send_header(*header)
        self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"no")

    def _relay(self, far):
        other = {far: self.connection, self.connection: far}
        with suppress(OSError):
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)

    def log_message(self, *_):
        pass
