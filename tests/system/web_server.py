"""Runs `hwmonctl web` or `hwmonctl prometheus --listen` on a free loopback port."""
import contextlib
import http.client
import subprocess
from urllib.parse import urlsplit

from harness import PATIENCE


class Server:
    def __init__(self, process):
        self.process = process
        self.url = process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), process.stderr.read()
        self.address, self.path = urlsplit(self.url).netloc, urlsplit(self.url).path

    def request(self, path, method="GET", **headers):
        """A path that does not begin with a slash is below the printed one."""
        connection = http.client.HTTPConnection(self.address, timeout=PATIENCE)
        connection.request(method, path if path.startswith("/") else self.path + path,
                           headers={"Connection": "close", **headers})
        return connection.getresponse()


@contextlib.contextmanager
def serving(argv):
    """The server must end cleanly on SIGTERM, which under the sanitizers also means without a leak."""
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            server = Server(process)
            yield server
        finally:
            process.terminate()
        server.errors = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 0, server.errors
