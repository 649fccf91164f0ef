"""A PostgreSQL with pgvector for development and tests: postgres.py install|start|stop

The programs come from conda-forge through micromamba. A server listens on 127.0.0.1 alone, and wants a password.
PostgreSQL refuses to run as root, so root runs it as `nobody`, from a folder that `nobody` can read.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys

if __package__:
    from tools import programs
else:
    import programs

IS_ROOT = programs.IS_ROOT
HOME = programs.home_of("rag-postgres")
PROGRAMS = HOME / "programs"


def is_installed():
    return programs.is_installed(PROGRAMS)


def install():
    programs.install(PROGRAMS, ("postgresql", "pgvector>=0.8"), "make postgres")


class Server:
    """Its data, log and password lie in one private folder."""

    def __init__(self, folder, *settings):
        self.folder, self._data, self._settings = folder, folder / "data", settings

    @property
    def password(self):
        return (self.folder / "password").read_text()

    def url(self, database="postgres"):
        return f"postgresql://rag:{self.password}@127.0.0.1:{(self.folder / 'port').read_text()}/{database}"

    def create(self):
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            (self.folder / "port").write_text(str(port := listener.getsockname()[1]))
        (self.folder / "password").write_text(secrets.token_hex(12))
        for path in (self.folder, self.folder / "password") if IS_ROOT else ():
            shutil.chown(path, "nobody")
        settings = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *self._settings)
        self._run(
            "initdb", "--username=rag", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-locale",
            "--no-sync", *(f"--set={setting}" for setting in settings),
        )  # fmt: skip

    def start(self):
        if not (self._data / "PG_VERSION").exists():
            self.create()
        if not self.is_running():
            self._run("pg_ctl", "start", "--log=log")

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the log."""
        if self.is_running():
            self._run("pg_ctl", "stop", f"--mode={mode}")

    def is_running(self):
        return self._data.exists() and self._run("pg_ctl", "status", check=False)

    def _run(self, program, *arguments, check=True):
        user = {}
        if IS_ROOT:
            import pwd

            user = {"user": "nobody", "group": pwd.getpwnam("nobody").pw_gid, "extra_groups": []}
        command = [PROGRAMS / "bin" / program, "--pgdata", self._data, *arguments]
        environment = {"PATH": os.defpath, "LC_ALL": "C"}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, check=False, **user)
        if check and done.returncode:
            raise RuntimeError(f"{program} failed in {self.folder}: {done.stderr.decode(errors='replace')}")
        return not done.returncode


def main(verb):
    server = Server(HOME / "server")
    if verb == "stop":
        server.stop()
        return
    install()
    if verb == "start":
        server.start()
        print(f"PostgreSQL is running, with its data in {server.folder}. `make postgres-stop` stops it. To use it:")
        print(f"export RAG_VECTORS={server.url()}")


if __name__ == "__main__":
    if sys.argv[1:] not in (["install"], ["start"], ["stop"]):
        sys.exit(__doc__)
    main(sys.argv[1])
