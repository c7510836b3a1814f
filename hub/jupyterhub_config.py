"""The course's hub. People log in with this machine's own accounts, and each server runs as its user."""

import grp
from pathlib import Path

from jupyterhub.spawner import Spawner

c = get_config()  # noqa: F821

BASE = Path("/srv/agent-memory")
INSTRUCTOR = (BASE / "exchange/agent-memory").owner()

# Passwords travel over this, so it listens on loopback only. Put an HTTPS proxy in front.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
c.JupyterHub.db_url = f"sqlite:///{BASE}/state/jupyterhub.sqlite"
c.JupyterHub.cookie_secret_file = f"{BASE}/state/cookie_secret"
c.ConfigurableHTTPProxy.pid_file = f"{BASE}/state/proxy.pid"

c.JupyterHub.authenticator_class = "pam"
c.Authenticator.allowed_users = {INSTRUCTOR}
c.PAMAuthenticator.allowed_groups = {"course-students", "course-assistants"}
# Or someone who has left the groups could still log in.
c.Authenticator.allow_existing_users = False

c.JupyterHub.load_roles = [
    {
        "name": "assistant",
        "description": "Marks in the instructor's server",
        "scopes": [f"{scope}!user={INSTRUCTOR}" for scope in ("access:servers", "servers")],
        "users": grp.getgrnam("course-assistants").gr_mem,
    }
]


def choose_environment(spawner: Spawner) -> None:
    role = "instructor" if spawner.user.name == INSTRUCTOR else "student"
    spawner.cmd = [f"{BASE}/{role}/bin/python", "-I", f"{BASE}/hub/start.py"]


c.Spawner.pre_spawn_hook = choose_environment
c.Spawner.env_keep = ["LANG", "LC_ALL"]
# A whole class logs in at once.
c.Spawner.start_timeout = c.Spawner.http_timeout = 300
