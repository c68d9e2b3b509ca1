"""What `hwmonctl web` serves, and to whom."""
import json
import os
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from harness import BUILD, NOBODY, ROOT, needs_root, parse_strictly, wait_for
from web_server import serving


def api(method, **params):
    return f"api/{method}?params={quote(json.dumps(params))}"


def next_event(stream, name):
    while (line := stream.readline()) != f"event: {name}\n".encode():
        assert line, "the stream ended"
    return stream.readline()[len("data:"):].strip()


def test_only_its_own_page_with_the_token_is_answered(start_daemon):
    daemon = start_daemon([])
    with serving(daemon.ctl_argv("web")) as web, serving(daemon.ctl_argv("web")) as other:
        def status(path, **options):
            with web.request(path, **options) as response:
                return response.status

        with web.request("") as page:
            assert page.status == 200 and b"<title>hwmond" in page.read()
            policy = page.headers["Content-Security-Policy"]
            assert "default-src 'none'" in policy and "unsafe" not in policy
        assert status("dygraph.min.js") == status("api/hello", Origin=f"http://{web.address}") == 200
        assert status("api/hello", Host="localhost:8080", Origin="http://localhost:8080") == 200  # a tunnel
        assert status(web.path.rstrip("/")) == 302

        for path in ("/", "/index.html", "/api/hello", other.path, web.path[:-2] + "/", web.path[:-1] + "0/"):
            assert status(path) == 403, path
        for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
            assert status("api/hello", Host=host) == 403, host
        for origin in ("http://example.test", f"http://{other.address}", "null"):
            assert status("api/hello", Origin=origin) == 403, origin
        for path in ("api/pause", "api/resume", "api/oa_select", "api/events", "api/subscribe",
                     "../tsconfig.json", "%2e%2e/www/main.js", "%2fmain.js"):
            assert status(path) == 404, path
        assert status("api/hello", method="POST") == 405
        assert status("api/hello?params=[]") == status(api("history", colour=1)) == 400


@needs_root
def test_it_shows_no_more_than_its_caller_may_see(start_daemon):
    daemon = start_daemon(["system"])
    with serving(daemon.ctl_argv("web", uid=NOBODY)) as web:
        assert parse_strictly(web.request("api/hello").read())["tier"] == "public"
        with web.request(api("stream", metrics="memory_total_bytes", interval=0.1)) as stream:
            assert parse_strictly(next_event(stream, "sample"))["interval"] >= 1


def test_a_stream_outlives_the_daemon_and_its_speed_ends_with_it(start_daemon):
    daemon = start_daemon(["system"])
    with serving(daemon.ctl_argv("web")) as web:
        with web.request(api("stream", metrics="memory_total_bytes", interval=0.1)) as stream:
            assert list(parse_strictly(next_event(stream, "sample"))["metrics"]) == ["memory_total_bytes"]
            daemon.stop()
            assert next_event(stream, "offline")
            assert web.request("api/hello").status == 503
            daemon.start()
            next_event(stream, "connected")
            wait_for(lambda: daemon.call("status")["daemon"]["period"] == 0.1, "faster sampling")
        wait_for(lambda: daemon.call("status")["daemon"]["period"] == 1, "the usual rate")
        still_open = web.request(api("stream"))
        next_event(still_open, "sample")
    still_open.close()


def test_many_streams_take_turns_and_miss_nothing(start_daemon):
    def times(text):
        return [parse_strictly(data)["time"] for data in re.findall(rb"event: sample\ndata: (.*)", text)]

    daemon = start_daemon(["system"])
    fast = api("stream", metrics="memory_total_bytes", interval=0.5)
    with serving(daemon.ctl_argv("web")) as web:
        def turn(**headers):
            with web.request(fast), web.request(fast), web.request(fast), web.request(fast, **headers) as own:
                text = own.read(8192)
                assert len(text) < 8192, "the response goes on"
                return text

        first = turn()
        time.sleep(1)
        second = turn(**{"Last-Event-ID": re.search(rb"id: (\d+)", first)[1]})
        seen = times(first) + times(second)
        assert b"connected" in first and b"connected" not in second
        assert len(seen) > 1 and all(earlier < later for earlier, later in zip(seen, seen[1:]))
        assert b'"dropped"' not in second
        wait_for(lambda: daemon.call("status")["daemon"]["period"] == 1, "the resting streams to expire")


def test_findings_are_those_of_why():
    demo = [BUILD / "hwmonctl", "--replay", BUILD / "demo.hwrec"]
    since, until = 1767261780, 1767261820
    told = subprocess.check_output([*demo, "why", "--json", "--since", f"@{since}", "--until", f"@{until}"])
    with serving([*demo, "web"]) as web:
        served = parse_strictly(web.request(api("why", since=since, until=until)).read())
        assert served == parse_strictly(told) and served["findings"]
        for wrong in ({}, {"since": until, "until": since}, {"since": "x", "until": until}):
            assert web.request(api("why", **wrong)).status == 400
        assert "no tasks" in parse_strictly(web.request(api("tasks", since=1, until=2)).read())["unavailable"]


def test_a_search_for_findings_holds_up_nothing_else(start_daemon):
    daemon = start_daemon(["system"])
    server = daemon.children()["server"]
    with serving(daemon.ctl_argv("web")) as web, ThreadPoolExecutor() as pool:
        def search():
            with web.request(api("why", since=time.time() - 60, until=time.time())) as response:
                return parse_strictly(response.read())

        os.kill(server, signal.SIGSTOP)
        try:
            waiting = pool.submit(search)
            time.sleep(0.5)
            assert web.request("api/resources").status == 200 and not waiting.done()
        finally:
            os.kill(server, signal.SIGCONT)
        assert "gpu" in waiting.result()["not_measured"]


def test_the_built_in_charts_name_real_metrics(start_daemon):
    scripts = "".join((ROOT / "client/http/www" / name).read_text() for name in ("views.js", "parts.js"))
    named = set(re.findall(r"'([a-z]+_\w+)[';]|(?<=[ {])([a-z]+_\w+): '", scripts))
    assert len(named) > 40
    metrics = {"".join(name) for name in named} - {"cpu_logical"}  # a resource
    assert metrics <= set(start_daemon([]).call("describe")["metrics"])


def test_wrong_use_is_explained(tmp_path):
    def run(*args):
        result = subprocess.run([BUILD / "hwmonctl", "--socket", tmp_path / "none", "web", *args],
                                capture_output=True, text=True, timeout=20)
        return result.returncode, result.stderr

    assert run()[0] == 3
    assert run("--port", "65536")[0] == run("recording")[0] == 2
    status, message = run("--listen", "0.0.0.0:0")
    assert status == 2 and "ssh -L" in message
