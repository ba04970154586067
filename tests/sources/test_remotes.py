"""Remotes over HTTP and SSH, credentials, and names that are refused. Every server is the test's own."""

import base64
import fcntl
import http.server
import os
import select
import socket
import subprocess
import sys
import termios
import threading

import pytest

from drywarp.sources.address import redact, submodule_url
from tests.sources.world import files_in, git, text, words, write
from tests.support.command import drywarp

SECRET = "s3cr3t-t0ken"
FIX_A = ("Fix a", {"a.c": text("a", l5="fixed")})


@pytest.fixture
def server(upstream, monkeypatch):
    """`git http-backend` behind a password. Gives its host and port."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def serve(self):
            if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode():
                self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\n\r\n')
                return
            path, _, query = self.path.partition("?")
            env = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in self.headers.items()}
            env |= {"PATH": os.environ["PATH"], "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path}
            env |= {"GIT_PROJECT_ROOT": str(upstream.path.parent), "REQUEST_METHOD": self.command}
            env |= {"QUERY_STRING": query, "CONTENT_TYPE": self.headers.get("Content-Type", "")}
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.run(
                ["git", "http-backend"], env=env, input=body, capture_output=True, check=True
            )
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

        do_GET = do_POST = serve

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.02,), daemon=True).start()
        yield f"127.0.0.1:{running.server_port}"
        running.shutdown()


def test_credentials_work_and_are_written_nowhere(project, upstream, server, home):
    project.configure(git=f"http://me:{SECRET}@{server}/upstream", verify=["git remote -v; env"])
    project.add_patches(FIX_A)
    said = [drywarp("source", "sync", cwd=project.root)]
    upstream.commit("Context", {"a.c": text("a", l3="x")})
    said += [drywarp("source", "bump", "--json", "--pr-body", "body.md", cwd=project.root)]
    said += [drywarp("source", "bump", "--to", "nope", cwd=project.root)]
    project.configure(git=f"http://me:{SECRET}-wrong@{server}/upstream")
    said += [drywarp("source", "status", cwd=project.root)]
    assert [done.returncode for done in said] == [0, 0, 2, 1]
    assert all(SECRET not in done.stdout + done.stderr for done in said)
    written = files_in(project.root, leave_out=["drywarp.toml"]) | files_in(home, leave_out=())
    assert [name for name, data in written.items() if SECRET.encode() in data or SECRET in name] == []


def test_the_users_credential_helper_is_used(project, server, home):
    helper = f"!echo username=me; echo password={SECRET}; true"
    git(home, "config", "--file", ".gitconfig", "credential.helper", helper)
    project.configure(git=f"http://{server}/upstream")
    project.start(FIX_A)
    assert "fixed" in project.read("a.c")


def test_the_users_ssh_command_is_used(project, upstream, monkeypatch):
    monkeypatch.setenv("GIT_SSH_COMMAND", 'f() { for last; do :; done; sh -c "$last"; }; f')
    project.configure(git=f"git@server.invalid:{upstream.path}")
    project.start(FIX_A)
    assert "fixed" in project.read("a.c")


@pytest.mark.parametrize("transport", ["http", "ssh"])
def test_git_never_waits_for_a_password_in_ci_even_with_a_terminal(project, server, transport):
    project.configure(git=f"http://{server}/upstream" if transport == "http" else "git@server.invalid:up")
    env = {**os.environ, "CI": "true", "GIT_SSH_COMMAND": "read password </dev/tty; false"}
    for name in ("GIT_TERMINAL_PROMPT", "GIT_ASKPASS"):
        env.pop(name, None)
    keyboard, terminal = os.openpty()
    with os.fdopen(keyboard), os.fdopen(terminal):
        done = subprocess.run(
            [sys.executable, "-m", "drywarp", "source", "sync"],
            cwd=project.root,
            env=env,
            stdin=terminal,
            capture_output=True,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
            timeout=120,
            check=False,
        )
    assert done.returncode == 1
    assert b"infrastructure" in done.stdout


@pytest.mark.parametrize("command", ["sync", "bump", "bisect", "status"])
def test_an_unreachable_remote_is_an_infrastructure_failure(project, command, monkeypatch):
    project.start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        project.configure(git=f"https://{SECRET}@127.0.0.1:{closed.getsockname()[1]}/up.git")
        report = project.run(command, *(["--to", "main"] if command == "sync" else []), status="failed")
    assert "cause: infrastructure" in words(report)
    assert SECRET not in str(report)


@pytest.mark.parametrize(
    "settings",
    [
        {"git": "--upload-pack=touch ran"},
        {"git": "ssh://-oProxyCommand=touch%20ran/up"},
        {"git": "ext::touch ran"},
        {"git": f"https://me:{SECRET}/x@127.0.0.1/up"},
        {"track": "--upload-pack=touch ran"},
        {"track": "main:refs/heads/other"},
        {"track": "../main"},
        {"patches": "-patches"},
        {"patches": "../upstream"},
        {"patches": "/"},
        {"patches": "outside"},
        {"overlay": "../upstream"},
        {"extra": 'mirror = { file = "../commits.env", key = "UP" }'},
        {"extra": 'mirror = { file = "outside/a.c", key = "UP" }'},
    ],
    ids=str,
)
def test_settings_that_are_options_or_leave_the_project(project, upstream, tmp_path, settings):
    (project.root / "outside").symlink_to(upstream.path)
    project.configure(**settings)
    assert SECRET not in words(project.run("sync", status="error"))
    assert not (project.root / "drywarp.lock").exists()
    assert not list(tmp_path.rglob("ran"))


@pytest.mark.parametrize(
    "line", ["../../outside.patch", "-x.patch", "/outside.patch", "link.patch", "gone.patch"]
)
def test_series_entries_that_are_refused(project, upstream, tmp_path, line):
    [data] = upstream.patches(FIX_A).values()
    write(tmp_path, {"outside.patch": data})
    write(project.patches, {"series": line, "-x.patch": data})
    (project.patches / "link.patch").symlink_to(tmp_path / "outside.patch")
    assert line in words(project.run("sync", status="error"))


@pytest.mark.parametrize("command", ["sync", "bump", "bisect"])
@pytest.mark.parametrize("ref", ["--upload-pack=x", "-n", "a b", "main..x", "*", ""])
def test_refs_that_are_refused(project, command, ref):
    write(project.root, {"drywarp.lock": f'version = 1\n[source.up]\ncommit = "{"1" * 40}"\ndate = "x"\n'})
    assert "refused" in words(project.run(command, f"--to={ref}", status="error"))


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://me:p%40ss@host/a@b", "https://host/a@b"),
        ("fatal: 'https://me:p@ss@host/up/' not found", "fatal: 'https://host/up/' not found"),
        ("https://host/up?token=x", "https://host/up"),
        ("ssh://me:pass@host/up", "ssh://host/up"),
        ("ssh://git@host/up", "ssh://git@host/up"),
        ("git@host:up.git", "git@host:up.git"),
    ],
)
def test_redact(url, shown):
    assert redact(url) == shown


@pytest.mark.parametrize(
    "parent", ["https://host/org/up.git", "git@host:org/up.git", "git@host:up", "/srv/org/up/"]
)
@pytest.mark.parametrize("url", ["../lib.git", "./lib", "https://other/lib"])
def test_a_relative_submodule_url_resolves_as_in_git(upstream, parent, url):
    write(upstream.path, {".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {url}\n'})
    upstream.git("update-index", "--add", "--cacheinfo", f"160000,{upstream.first},lib")
    upstream.git("remote", "add", "origin", parent)
    upstream.git("submodule", "init")  # only writes the URL down
    assert submodule_url(parent, url) == upstream.git("config", "submodule.lib.url")


def test_a_remote_cannot_name_a_local_submodule(project, upstream, server):
    write(upstream.path, {".gitmodules": f'[submodule "lib"]\npath = lib\nurl = {upstream.url}\n'})
    upstream.git("update-index", "--add", ".gitmodules", "--cacheinfo", f"160000,{upstream.first},lib")
    upstream.git("commit", "-m", "Local submodule")
    project.configure(git=f"http://me:{SECRET}@{server}/upstream", submodules=True)
    assert "not allowed" in words(project.run("sync", status="failed"))


def test_ctrl_c_during_a_fetch_leaves_no_process_behind(project, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    project.configure(git="git@server.invalid:up")
    env = {**os.environ, "GIT_SSH_VARIANT": "ssh", "GIT_SSH_COMMAND": f"sleep 600 > {pipe}; true"}
    command = [sys.executable, "-m", "drywarp", "source", "sync"]
    with (
        subprocess.Popen(command, cwd=project.root, env=env, stdin=subprocess.DEVNULL) as running,
        pipe.open() as end,
    ):
        running.terminate()
        assert select.select([end], [], [], 120)[0]  # it ends once no process holds it
    assert running.returncode == 130
