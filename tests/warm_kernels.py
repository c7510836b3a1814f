"""Real kernels, forked from a process that has made the slow imports, which are half of a lesson's time.

Agno is not among them: as it is imported, it looks to see whether it is in a notebook.
"""

import gc
import multiprocessing
import os
import tempfile

from jupyter_client import AsyncKernelManager
from jupyter_client.provisioning import LocalProvisioner

IMPORTS = ["ipykernel.kernelapp", "openai", "agents", "sqlalchemy.orm", "sqlalchemy.ext.asyncio", __name__]


def _be_a_kernel(arguments, cwd, env):
    from ipykernel.kernelapp import IPKernelApp

    gc.freeze()  # Collecting would copy every inherited page.
    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env, JPY_PARENT_PID=str(os.getppid()))  # It ends if its parent does.
    tempfile.tempdir = None
    # The mock needs no certificates, and loading them costs each client 28 ms.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = tempfile.gettempdir()
    IPKernelApp.launch_instance(arguments)


class _Fork(LocalProvisioner):
    async def launch_kernel(self, cmd, *, cwd, env, **_):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(IMPORTS)
        self.process = context.Process(target=_be_a_kernel, args=(cmd[cmd.index("-f") :], cwd, env))
        self.process.start()
        self.pid = self.pgid = self.process.pid
        return self.connection_info

    async def poll(self):
        return self.process.exitcode if self.process else 0

    async def wait(self):
        if self.process:
            self.process.join()
        self.process = None


class WarmKernels(AsyncKernelManager):
    async def _async_pre_start_kernel(self, **options):
        if "forkserver" in multiprocessing.get_all_start_methods():
            self.provisioner = _Fork(kernel_spec=self.kernel_spec, parent=self)
        return await super()._async_pre_start_kernel(**options)
