"""A small upload server, and a client that relays lines to it, for `ruleweave solve --command`.

The server listens on a free loopback port. Each line on standard input is sent to it, and its
reply is printed. The line `reset` opens a new connection.
"""

import socket
import socketserver
import sys
import threading

COMMANDS = ["HELLO", "STARTTLS", "USER", "PASS", "OPEN", "WRITE", "COMMIT", "NOOP", "QUIT"]


class Session:
    """What the server remembers of one connection."""

    def __init__(self):
        self.greeted = self.secure = self.named = self.trusted = False
        self.opened = self.written = self.closed = False

    def answer(self, command):
        if self.closed:
            return "closed"
        return getattr(self, f"on_{command.lower()}")() if command in COMMANDS else "unknown"

    def on_hello(self):
        self.greeted = True
        return "ready"

    def on_starttls(self):
        if not self.greeted or self.secure:
            return "denied"
        self.secure, self.greeted = True, False  # the client must greet again
        return "ok"

    def on_user(self):
        if not (self.greeted and self.secure) or self.trusted:
            return "denied"
        self.named = True
        return "ok"

    def on_pass(self):
        if not self.secure:
            return self.on_quit()  # a password in the clear ends the session
        if not self.named or self.trusted:
            return "denied"
        self.trusted = True
        return "welcome"

    def on_open(self):
        if not self.trusted or self.opened:
            return "denied"
        self.opened = True
        return "ok"

    def on_write(self):
        self.written = self.opened
        return "ok" if self.opened else "denied"

    def on_commit(self):
        if not self.written:
            return "denied"
        self.opened = self.written = False
        return "stored"

    def on_noop(self):
        return "ok"

    def on_quit(self):
        self.closed = True
        return "closed"


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        session = Session()
        for line in self.rfile:
            self.wfile.write(session.answer(line.decode().strip()).encode() + b"\n")


def relay(address):
    print("actions:", ", ".join([*COMMANDS, "reset"]), flush=True)
    is_wanted = sys.stdin.readline()  # the `reset` that begins the first trip
    while is_wanted:
        is_wanted = converse(address)


def converse(address):
    """Relay one trip over one connection. True if it ended with a reset."""
    with socket.create_connection(address) as link, link.makefile() as replies:
        print("connected", flush=True)
        for line in sys.stdin:
            if line.strip() == "reset":
                return True
            link.sendall(line.encode())
            print(replies.readline(), end="", flush=True)
    return False


if __name__ == "__main__":
    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        relay(server.server_address)
