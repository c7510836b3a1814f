"""What every user's server needs on a shared machine."""

c = get_config()  # noqa: F821

# Any account can listen to a kernel's TCP ports. These sockets are in the user's home.
c.KernelManager.transport = "ipc"
# A login shell would drop the course's environment from the PATH.
c.ServerApp.terminado_settings = {"shell_command": ["/bin/bash"]}
