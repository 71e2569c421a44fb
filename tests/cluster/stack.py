"""A real Airflow on loopback: API server, scheduler, DAG processor, triggerer and perhaps workers."""

import json
import os
import secrets
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import httpx

from ..conftest import eventually
from ..databases import fresh
from ..servers import conda_program, free_port, run

LOGIN, GUEST = "admin", "guest"


class Airflow:
    """Its REST API, as a user with every right."""

    def __init__(self, url, password, folder, metadata):
        self.url, self.password, self.folder, self.metadata = url, password, folder, metadata
        self.http = httpx.Client(base_url=url, trust_env=False, timeout=60)

    def log_in(self):
        with suppress(httpx.TransportError):
            given = self.http.post(
                "/auth/token", json={"username": LOGIN, "password": self.password}
            )
            self.http.headers["authorization"] = f"Bearer {given.json()['access_token']}"
            return True
        return False

    def call(self, method, route, body=None, **query):
        answer = self.http.request(method, f"/api/v2/{route}", json=body, params=query)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def trigger(self, dag, **conf):
        self.call("PATCH", f"dags/{dag}", {"is_paused": False})
        run = self.call("POST", f"dags/{dag}/dagRuns", {"logical_date": None, "conf": conf})
        return f"dags/{dag}/dagRuns/{quote(run['dag_run_id'], safe='')}"

    def outcome(self, run):
        def state():
            time.sleep(0.3)
            return self.call("GET", run)["state"]

        eventually(lambda: state() in ("success", "failed"), 150)
        return state()

    def clear(self, run, task_id, index):
        found = self.call("GET", run)
        body = {"dry_run": False, "only_failed": False, "include_downstream": True}
        body |= {"dag_run_id": found["dag_run_id"], "task_ids": [[task_id, index]]}
        self.call("POST", f"dags/{found['dag_id']}/clearTaskInstances", body)

    def tasks(self, run, task_id):
        found = self.call("GET", f"{run}/taskInstances", task_id=task_id)["task_instances"]
        return sorted(found, key=lambda task: task["map_index"])


@contextmanager
def _running(command, environment, log):
    with log.open("w") as file:
        process = subprocess.Popen(
            command,
            env=environment,
            cwd=log.parent,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    try:
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def airflow(python, folder, dags, connections, celery=False, **more):
    """`python` has Airflow installed. `more` are settings, as SECTION__NAME."""
    port, password = free_port(), secrets.token_urlsafe(12)
    url = f"http://127.0.0.1:{port}"
    (folder / "passwords").write_text(json.dumps({LOGIN: password, GUEST: password}))
    with ExitStack() as stack:
        database = stack.enter_context(fresh("postgres", None))
        metadata = database.url.replace("postgresql:", "postgresql+psycopg2:")
        settings = {
            "CORE__EXECUTOR": "CeleryExecutor" if celery else "LocalExecutor",
            "CORE__PARALLELISM": 4,
            "CORE__LOAD_EXAMPLES": False,
            "CORE__DAGS_FOLDER": dags,
            "CORE__EXECUTION_API_SERVER_URL": f"{url}/execution/",
            "CORE__SIMPLE_AUTH_MANAGER_USERS": f"{LOGIN}:admin,{GUEST}:viewer",
            "CORE__SIMPLE_AUTH_MANAGER_PASSWORDS_FILE": folder / "passwords",
            "CORE__FERNET_KEY": "",
            "DATABASE__SQL_ALCHEMY_CONN": metadata,
            "API__HOST": "127.0.0.1",
            "API__PORT": port,
            "API__WORKERS": 1,
            "API__BASE_URL": url,
            "API__SECRET_KEY": secrets.token_hex(16),
            "API_AUTH__JWT_SECRET": secrets.token_hex(40),
            "DAG_PROCESSOR__PARSING_PROCESSES": 1,
            "DAG_PROCESSOR__MIN_FILE_PROCESS_INTERVAL": 600,
            "SCHEDULER__SCHEDULER_IDLE_SLEEP_TIME": 0.3,
            "WORKERS__MIN_HEARTBEAT_INTERVAL": 2,
        } | more
        parts = {
            "api-server": ["api-server"],
            "scheduler": ["scheduler", "--skip-serve-logs"],
            "dag-processor": ["dag-processor"],
            "triggerer": ["triggerer", "--skip-serve-logs"],
        }
        environment = {name: text for name, text in os.environ.items() if "AIRFLOW" not in name}
        environment |= {
            "PATH": f"{Path(python).parent}:{os.environ['PATH']}",
            "NO_PROXY": "127.0.0.1",
            "PYTHONPATH": str(Path(__file__).with_name("modules")),
        }
        if celery:
            broker = free_port()
            redis = [conda_program("redis-server", "redis-server"), "--bind", "127.0.0.1"]
            redis += ["--port", str(broker), "--save", ""]
            stack.enter_context(_running(redis, environment, folder / "redis.log"))
            settings["CELERY__BROKER_URL"] = f"redis://127.0.0.1:{broker}/0"
            settings["CELERY__RESULT_BACKEND"] = f"db+{metadata}"
            worker = [
                "celery",
                "worker",
                "--skip-serve-logs",
                "--concurrency=2",
                "--celery-hostname",
            ]
            parts |= {name: [*worker, name] for name in ("worker-a", "worker-b")}
        environment |= {f"AIRFLOW__{name}": str(value) for name, value in settings.items()}
        environment |= {f"AIRFLOW_CONN_{name.upper()}": at for name, at in connections.items()}

        def at_home(name):
            home = folder / (name if name.startswith("worker") else "home")
            home.mkdir(exist_ok=True)
            return environment | {"AIRFLOW_HOME": str(home)}, home / f"{name}.log"

        command = [str(python), "-m", "airflow"]
        run(*command, "db", "migrate", env=at_home("")[0])
        for name, arguments in parts.items():
            stack.enter_context(_running([*command, *arguments], *at_home(name)))
        api = Airflow(url, password, folder, database)
        eventually(lambda: time.sleep(0.5) or api.log_in(), 150)
        yield api
