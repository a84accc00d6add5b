"""A small login service with a bug, for `ruleweave learn --command`.

It reads a command a line and answers with a line. `reset` begins a new session. The client knows
only the guest's password, so it should never get the secret. `--fixed` mends the bug.
"""

import secrets
import sys

COMMANDS = ["USER guest", "USER admin", "PASS guest", "GET secret", "LOGOUT"]


class Session:
    def __init__(self):
        self.user, self.is_logged_in = None, False

    def answer(self, line):
        match line.split():
            case ["USER", name]:
                self.user = name
                if "--fixed" in sys.argv:
                    self.is_logged_in = False
                return "password?"
            case ["PASS", password] if password == self.user == "guest" and not self.is_logged_in:
                self.is_logged_in = True
                return f"welcome #{secrets.token_hex(3)}"
            case ["GET", "secret"] if self.is_logged_in:
                return "the secret" if self.user == "admin" else "admins only"
            case ["LOGOUT"] if self.is_logged_in:
                self.user, self.is_logged_in = None, False
                return "bye"
        return "refused"


if __name__ == "__main__":
    print("actions:", ", ".join([*COMMANDS, "reset"]), flush=True)
    session = Session()
    for line in sys.stdin:
        if line.strip() == "reset":
            session = Session()
            print("ready", flush=True)
        else:
            print(session.answer(line), flush=True)
