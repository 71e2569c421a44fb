"""Throwaway PostgreSQL, MySQL and MariaDB servers on loopback, for tests and benchmarks.

`python -m tests.servers COMMAND...` runs a command with DBMIG_TEST_<NAME>_URL set for each one.
A server whose variable is already set is used as it is.
"""

import fcntl
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg2
import pymysql

NAMES = ("postgres", "mysql", "mariadb")
# Not under the home folder: PostgreSQL refuses to run as root, and nobody else can read root's.
PROGRAMS = Path(os.environ.get("DBMIG_TEST_PROGRAMS", f"/var/tmp/dbmig-programs-{os.getuid()}"))
ACCOUNT = {"user": "nobody", "group": 65534, "extra_groups": []} if os.getuid() == 0 else {}
APT = ["apt-get"] if os.getuid() == 0 else ["sudo", "apt-get"]


def variable(name):
    return f"DBMIG_TEST_{name.upper()}_URL"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


@contextmanager
def one_at_a_time():
    """Each of pytest's workers starts servers of its own, from the same programs."""
    PROGRAMS.mkdir(parents=True, exist_ok=True)
    with (PROGRAMS / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@one_at_a_time()
def conda_program(package, program):
    prefix = PROGRAMS / package
    if not (prefix / "bin" / program).exists():
        installer = next(filter(shutil.which, ["micromamba", "mamba", "conda"]), None)
        if installer is None:
            raise RuntimeError(
                f"Install micromamba to fetch {package}, or name your own servers in "
                + ", ".join(map(variable, NAMES))
            )
        run(installer, "create", "-y", "-p", prefix, "-c", "conda-forge", package)
    return prefix / "bin" / program


@one_at_a_time()
def debian_program(program, *packages):
    search = f"{os.environ['PATH']}:/usr/sbin"
    if not shutil.which(program, path=search):
        run(*APT, "update")
        run(*APT, "install", "-y", "--no-install-recommends", *packages)
    return shutil.which(program, path=search)


@one_at_a_time()
def unpacked_program(package, program):
    """The command for a Debian program whose package would start a service if it were installed."""
    if installed := shutil.which(program, path=f"{os.environ['PATH']}:/usr/sbin"):
        return [installed]
    root = PROGRAMS / package
    if not root.exists():
        run(*APT, "update")
        with tempfile.TemporaryDirectory(dir=PROGRAMS) as folder:
            run("apt-get", "install", "-y", "--no-install-recommends", "--download-only",
                "-o", "Debug::NoLocking=1", "-o", f"Dir::Cache::archives={folder}", package)  # fmt: skip
            for archive in Path(folder).glob("*.deb"):
                run("dpkg-deb", "--extract", archive, f"{folder}/root")
            Path(folder, "root").rename(root)
    libraries = ":".join(map(str, root.glob("usr/lib/*-linux-*")))
    return ["env", f"LD_LIBRARY_PATH={libraries}", root / "usr/sbin" / program]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serving(command, folder, connect, stop):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, stdout=log, stderr=log, cwd=folder, **ACCOUNT)
    try:
        deadline = time.monotonic() + 90
        while True:
            try:
                connect().close()
                break
            except psycopg2.Error, pymysql.Error:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((folder / "log").read_text()) from None
                time.sleep(0.1)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


def postgres(folder, durable, *settings):
    server = conda_program("postgresql", "postgres")
    run(server.with_name("initdb"), "-D", folder / "data", "-U", "postgres", "-A", "trust",
        "-E", "UTF8", "--locale=C", "--no-sync", cwd=folder, **ACCOUNT)  # fmt: skip
    return postgres_on(folder, durable, extra_settings=settings)


def standby(folder, primary):
    run(conda_program("postgresql", "pg_basebackup"), "-d", primary, "-D", folder / "data", "-R",
        "--no-sync", "-c", "fast", cwd=folder, **ACCOUNT)  # fmt: skip
    return postgres_on(folder, durable=False)


@contextmanager
def postgres_on(folder, durable, port=None, extra_settings=()):
    server, port = conda_program("postgresql", "postgres"), port or free_port()
    settings = ["listen_addresses=127.0.0.1", f"port={port}", "unix_socket_directories="]
    settings += ["max_prepared_transactions=4", *extra_settings]
    settings += ["shared_buffers=1GB", "max_wal_size=8GB"] if durable else ["fsync=off"]
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    command = [server, "-D", folder / "data", *(f"--{setting}" for setting in settings)]
    with serving(command, folder, lambda: psycopg2.connect(url), signal.SIGQUIT):
        yield url


@contextmanager
def pgbouncer(folder, server, user):
    """Yields its port. Each transaction gets the server connection that has been idle longest."""
    port = free_port()
    (folder / "users").write_text(f'"postgres" ""\n"{user}" ""\n')
    (folder / "pgbouncer.ini").write_text(
        f"""[databases]
* = host=127.0.0.1 port={urlsplit(server).port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = users
admin_users = postgres
pool_mode = transaction
server_round_robin = 1
"""
    )
    command = [*unpacked_program("pgbouncer", "pgbouncer"), "pgbouncer.ini"]
    url = f"postgresql://postgres@127.0.0.1:{port}/postgres"
    with serving(command, folder, lambda: psycopg2.connect(url), signal.SIGKILL):
        yield port


def own_files(folder):
    """A server that starts deletes the temporary tables in its tmpdir, whoever made them."""
    return "--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"


@contextmanager
def mysql_family(server, folder, durable, *settings):
    port = free_port()
    command = [server, *own_files(folder), "--bind-address=127.0.0.1",
               f"--port={port}", f"--socket={folder}/socket", "--local-infile=1", "--skip-log-bin",
               *settings]  # fmt: skip
    if durable:
        command.append("--innodb-buffer-pool-size=4G")
    else:
        command += ["--innodb-flush-log-at-trx-commit=0", "--innodb-doublewrite=0"]

    def connect():
        return pymysql.connect(host="127.0.0.1", port=port, user="root")

    with serving(command, folder, connect, signal.SIGKILL):
        yield f"mysql://root@127.0.0.1:{port}/mysql"


def mysql(folder, durable, *settings):
    server = conda_program("mysql-server", "mysqld")
    run(server, *own_files(folder), "--initialize-insecure", cwd=folder, **ACCOUNT)
    redo = ["--innodb-redo-log-capacity=2G"] if durable else []
    return mysql_family(server, folder, durable, "--mysqlx=OFF", *redo, *settings)


def mariadb(folder, durable, *settings):
    server = debian_program("mariadbd", "mariadb-server-core", "mariadb-client-core")
    run("mariadb-install-db", *own_files(folder), "--skip-test-db",
        "--auth-root-authentication-method=normal", cwd=folder, **ACCOUNT)  # fmt: skip
    return mysql_family(server, folder, durable, *settings)


@contextmanager
def server_folder():
    with tempfile.TemporaryDirectory(prefix="dbmig-") as folder:
        if ACCOUNT:
            shutil.chown(folder, ACCOUNT["user"])
        yield Path(folder)


@contextmanager
def servers(durable=False, names=NAMES):
    """Start the servers that the environment does not name, and yield their variables.

    Benchmarks ask for `durable` ones, which sync their commits and have production-sized caches.
    """
    starters = {"postgres": postgres, "mysql": mysql, "mariadb": mariadb}
    with ExitStack() as stack:
        urls = {}
        for name in names:
            if variable(name) not in os.environ:
                folder = stack.enter_context(server_folder())
                urls[variable(name)] = stack.enter_context(starters[name](folder, durable))
        yield urls


if __name__ == "__main__":
    with servers() as started:
        sys.exit(subprocess.call(sys.argv[1:], env=os.environ | started))
