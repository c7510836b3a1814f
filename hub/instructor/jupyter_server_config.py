"""What the instructor's server needs."""

c = get_config()  # noqa: F821

# JupyterLab shows Formgrader in a frame, which the hub's own policy forbids.
c.ServerApp.tornado_settings = {"headers": {"Content-Security-Policy": "frame-ancestors 'self'"}}
