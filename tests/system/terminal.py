"""Runs a program in a tmux of its own, and reads the screen as a user would see it."""
import os
import re
import shlex
import subprocess
import sys
import unicodedata

from harness import PATIENCE, ROOT, wait_for


def columns(line):
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in line)


def simulate(path, seconds, cores=4):
    subprocess.run([sys.executable, "-B", ROOT / "tests/demo/generate.py", path, f"--seconds={seconds}",
                    f"--cores={cores}"], check=True)
    return path


class Terminal:
    """After the program, the pane prints its status and whether the terminal's modes are as before."""

    def __init__(self, directory, argv, size=(80, 24), env=None):
        self.socket, self.errors, self.size = directory / "tmux", directory / "errors", size
        env = {"TERM": "xterm-256color", "TZ": "UTC", "LC_ALL": "C.UTF-8", "NO_COLOR": "", **(env or {})}
        command = shlex.join(["env", *(f"{key}={value}" for key, value in env.items()), *map(str, argv)])
        script = (f'trap : INT; modes=$(stty -g); {command} 2>{shlex.quote(str(self.errors))}; status=$?; '
                  '[ "$modes" = "$(stty -g)" ] && echo "modes restored"; echo "status $status"; exec cat')
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", size[0], "-y", size[1], "sh", "-c", script)

    def tmux(self, *args):
        return subprocess.run(["tmux", "-u", "-S", self.socket, *map(str, args)], check=True, text=True,
                              stdout=subprocess.PIPE, timeout=PATIENCE,
                              env={**os.environ, "LC_ALL": "C.UTF-8"}).stdout

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def program(self):
        shell = self.variable("pane_pid")
        return int(subprocess.check_output(["pgrep", "-P", shell]))

    def press(self, *keys):
        self.tmux("send-keys", "--", *keys)

    def resize(self, size):
        self.size = size
        self.tmux("resize-window", "-x", size[0], "-y", size[1])

    def wait(self, *patterns, without=None, check=lambda screen: True):
        """Returns the first screen that matches each regular expression."""
        last = ""

        def probe():
            nonlocal last
            last = self.screen()
            return (all(re.search(pattern, last, re.MULTILINE) for pattern in patterns)
                    and not (without and re.search(without, last)) and check(last))
        try:
            wait_for(probe)
        except AssertionError:
            raise AssertionError(f"no {patterns} without {without} on:\n{last}") from None
        return last

    def is_whole(self, screen):
        """The footer is on the last line, and each box that starts at the left ends at the right edge."""
        lines = screen.splitlines()
        return len(lines) == self.size[1] and "F1 help" in lines[-1] and all(
            columns(line) == self.size[0] and line[-1] in "│╮╯▲▼"
            for line in lines if line[:1] in tuple("│╭╰"))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        errors = self.errors.read_text() if self.errors.exists() else ""
        self.tmux("kill-server")
        assert "Sanitizer" not in errors and "runtime error" not in errors, errors
