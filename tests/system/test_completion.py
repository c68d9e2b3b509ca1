"""Types into real shells, which load the completion from where `make install` puts it."""
import re

import pytest
from client_support import VERSION_1
from terminal import Terminal
from test_install import make

pytestmark = pytest.mark.release


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    make("install", stage)
    return stage / "opt/hw"


@pytest.fixture(params=["bash", "zsh"])
def shell(request, prefix, tmp_path_factory):
    """Returns what the typed line has become after a tab."""
    home = tmp_path_factory.mktemp("h")
    (home / "stall.zst").symlink_to(VERSION_1)
    (home / "bashrc").write_text(f"PS1='> '; cd; . {prefix}/share/bash-completion/completions/hwmonctl\n")
    (home / ".zshrc").write_text("PS1='> '; cd; bindkey -e\n"
                                 f"fpath=({prefix}/share/zsh/site-functions $fpath)\n"
                                 "autoload compinit; compinit -uD; unsetopt auto_list auto_menu\n")
    argv = "exec bash --rcfile ~/bashrc -i 2>&1" if request.param == "bash" else "exec zsh -di 2>&1"
    env = {"HOME": home, "ZDOTDIR": home, "PATH": f"{prefix}/bin:/usr/bin:/bin", "INPUTRC": "/dev/null",
           "HWMOND_SOCKET": "/dev/null/none"}
    with Terminal(home, ["sh", "-c", argv], (200, 10), env) as terminal:
        def complete(typed):
            terminal.press("C-u", "C-l")
            terminal.wait(r"\A> *$", without="%")
            terminal.tmux("send-keys", "-l", f"hwmonctl {typed}\t%")
            screen = terminal.wait("%$")
            assert len(screen.strip().splitlines()) == 1, screen
            return re.search(r"> hwmonctl (.*?)[ =,]?%", screen)[1]
        yield complete


def test_verbs_options_values_and_files(shell):
    for typed, completed in {
        "sna": "snapshot", "statu": "status", "help topo": "help topology",
        "--socket top sn": "--socket top snapshot",
        "history --si": "history --since", "top --no": "top --no-color", "tasks --cs": "tasks --csv",
        "tasks -s pre": "tasks -s preempted", "tasks --sort=na": "tasks --sort=name",
        "top --view sch": "top --view scheduler", "history --since yes": "history --since yesterday",
        "pause -s core,unc": "pause -s core,uncore", "call oa": "call oa_select",
        "top --replay st": "top --replay stall.zst", "record st": "record stall.zst",
        "watch --count st": "watch --count st", "snapshot st": "snapshot st",
    }.items():
        assert shell(typed) == completed


def test_metric_names_come_from_the_daemon_or_the_recording(shell, start_daemon):
    daemon = start_daemon(["system"])
    daemon.wait_values("memory_total_bytes")
    assert shell(f"--socket={daemon.socket} watch memory_t").endswith(" memory_total_bytes")
    assert shell("history --replay ~/stall.zst --since 1m dra").endswith(" dram_bytes_per_second")
    assert shell("--replay stall.zst trace -m power_watts,dra").endswith("watts,dram_bytes_per_second")
