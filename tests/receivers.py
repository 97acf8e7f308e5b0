"""A webhook and a mail server on the loopback address."""

import email
import email.policy
import json
import threading
import time
from http.server import BaseHTTPRequestHandler
from socketserver import StreamRequestHandler, ThreadingTCPServer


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

    def stall(self, stream, piece):
        try:
            while self.stalling:
                stream.write(piece)
                time.sleep(0.02)
        except OSError:
            self.cut_off.set()

    def take(self):
        taken, self.messages = self.messages, []
        return taken

    def titles(self):
        return [message["title"] for message in self.take()]


class Webhook(_Receiver):
    def __init__(self):
        super().__init__(_Post)
        self.address = f"json://127.0.0.1:{self.port}/hook/SECRET-TOKEN"
        self.before_answering = lambda: None
        self.status_for = lambda _body: 200
        self.gets = []  # the paths


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.stalling:
            self.wfile.write(b"HTTP/1.0 200 OK\r\nX-Wait: ")
            self.server.stall(self.wfile, b".")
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

    def log_message(self, *_):
        pass


class MailServer(_Receiver):
    def __init__(self):
        super().__init__(_Smtp)
        self.address = f"mailto://127.0.0.1:{self.port}?from=watch@example.test&to=dba@example.test"
        self.refused = {}  # the reply code, by recipient


class _Smtp(StreamRequestHandler):
    def handle(self):
        if self.server.refusing:
            self.wfile.write(b"421 closed\r\n")
            return
        if self.server.stalling:
            self.server.stall(self.wfile, b"220-wait\r\n")
            return
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"RCPT" and (
                code := self.server.refused.get(line.decode().split("<")[1].strip(">\r\n"))
            ):
                self.wfile.write(b"%d no\r\n" % code)
                continue
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                text = b"".join(iter(self.rfile.readline, b".\r\n"))
                mail = email.message_from_bytes(text, policy=email.policy.default)
                body = mail.get_body(("plain",)).get_content()
                self.server.messages.append({"title": mail["Subject"], "message": body, "mail": mail})
            self.wfile.write(b"221 bye\r\n" if verb == b"QUIT" else b"250 ok\r\n")
