"""A throwaway machine for the hub, and people who use it through a browser."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import psutil

_PATIENCE = 600
_SECRET = os.urandom(12).hex()
# Accounts are made in a copy of /etc that only this namespace sees.
_BOOT = """
mount -t tmpfs -o mode=700 tmpfs etc && cp -a /etc/. etc && mount --bind etc /etc &&
mount -t tmpfs -o mode=755 tmpfs /srv && mkdir /srv/home && echo ready && read -r _
"""
_UNSHARE = ["unshare", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
_IN_TERMINAL = """async ([command, patience]) => {
    const {baseUrl, token} = JSON.parse(document.getElementById("jupyter-config-data").textContent);
    const made = await fetch(`${baseUrl}api/terminals`, {method: "POST", headers: {Authorization: `token ${token}`}});
    const socket = new WebSocket(`ws://${location.host}${baseUrl}terminals/websocket/${(await made.json()).name}`);
    const typed = `echo "<<"start; ${command}; echo "<<"end $?.; exit\\r`;
    socket.onopen = () => socket.send(JSON.stringify(["stdin", typed]));
    let seen = "";
    return new Promise(resolve => {
        setTimeout(() => resolve([-1, seen]), patience * 1000);
        socket.onmessage = message => {
            const [kind, text] = JSON.parse(message.data);
            seen += kind === "stdout" ? text : "";
            const found = seen.match(/<<start(.*)<<end (\\d+)\\./s);
            if (found) resolve([Number(found[2]), found[1].trim()]);
        };
    });
}"""


def why_no_machine():
    if not psutil.LINUX or os.geteuid():
        return "needs root on Linux"
    for tool in ("unshare", "nsenter", "useradd", "bwrap", "uv", "npm", "/usr/bin/python3"):
        if not shutil.which(tool):
            return f"needs {tool}"
    if subprocess.run([*_UNSHARE, "true"], capture_output=True).returncode:
        return "needs mount and process namespaces"
    if subprocess.run(["/usr/bin/python3", "-c", "import tomllib"], capture_output=True).returncode:
        return "needs Python 3.11 or later in /usr/bin"
    if __file__.startswith("/srv/"):
        return "needs a checkout outside /srv"
    return ""


class Machine:
    def __init__(self, pid):
        self.enter = ["nsenter", f"--target={pid}", "--mount", "--pid"]
        self.srv = Path(f"/proc/{pid}/root/srv")

    def run(self, *command, stdin=""):
        """Run a command as root."""
        done = subprocess.run(
            [*self.enter, *command], input=stdin, capture_output=True, encoding="utf-8", timeout=3 * _PATIENCE
        )
        assert done.returncode == 0, done.stdout + done.stderr

    def add_account(self, name, *groups):
        """Its home is open to all, as Debian's useradd leaves it."""
        options = ["--no-log-init", "--base-dir=/srv/home", "--key=HOME_MODE=0755", "--shell=/bin/bash"]
        self.run("useradd", "--create-home", *options, f"--groups={','.join(groups)}", name)
        self.run("chpasswd", stdin=f"{name}:{password(name)}\n")


@contextmanager
def machine_in(folder):
    """Its accounts, mounts and processes end with the block, and so does its /srv, which is in memory."""
    (folder / "etc").mkdir()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*_UNSHARE, "bash", "-c", _BOOT], cwd=folder, **pipes) as first:
        assert first.stdout.readline() == b"ready\n"
        yield Machine(psutil.Process(first.pid).children()[0].pid)


def password(name):
    return f"{name}-{_SECRET}"


class Person:
    """Someone with a browser of their own."""

    def __init__(self, browser, url, name):
        self.url, self.name = url, name
        self.page = browser.new_context(viewport={"width": 1300, "height": 1000}).new_page()
        self.page.set_default_timeout(_PATIENCE * 500)

    def log_in(self, secret=None, then="/hub/"):
        assert self.page.goto(f"{self.url}/hub/login?next={then}").ok, self.page.content()
        self.page.fill("#username_input", self.name)
        self.page.fill("#password_input", secret or password(self.name))
        self.page.click("#login_submit")
        return self

    def open_panel(self, name):
        self.page.get_by_role("menuitem", name="Nbgrader").click()
        self.page.get_by_role("menuitem", name=name).click()

    def attempt(self, command):
        """The exit code and output of a command, typed into a terminal of their server."""
        return self.page.evaluate(_IN_TERMINAL, [command, _PATIENCE])

    def type(self, command):
        code, output = self.attempt(command)
        assert code == 0, output
        return output

    def save(self, path, notebook):
        config = json.loads(self.page.locator("#jupyter-config-data").text_content())
        saved = self.page.request.put(
            f"{self.url}{config['baseUrl']}api/contents/{path}",
            data={"type": "notebook", "content": notebook},
            headers={"Authorization": f"token {config['token']}"},
        )
        assert saved.ok, saved.text()
