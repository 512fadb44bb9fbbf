"""Running copies of the annotation tools, on loopback.

PNRNET_TEST_TOOLS names a folder, where each gets an environment and keeps its database.
"""

import os
import secrets
import socket
import subprocess
import time
import venv
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

REQUIREMENTS = {
    "label-studio": ["label-studio==1.23.2"],
    "doccano": ["doccano==1.8.4", "numpy<2", "marshmallow<4", "setuptools<80"],
}
NO_TELEMETRY = {
    "COLLECT_ANALYTICS": "false",
    "LATEST_VERSION_CHECK": "false",
    "FEATURE_FLAGS_OFFLINE": "true",
    "SENTRY_DSN": "",
    "FRONTEND_SENTRY_DSN": "",
}
# The first start runs the database's migrations.
PATIENCE_SECONDS = 900


class Client(requests.Session):
    def __init__(self, port, name, password):
        super().__init__()
        self.address, self.name, self.password = f"http://127.0.0.1:{port}", name, password
        self.trust_env = False

    def call(self, method, path, **details):
        response = self.request(method, self.address + path, timeout=PATIENCE_SECONDS, **details)
        assert response.ok, f"{path}: {response.status_code} {response.text[:2000]}"
        return response

    def wait_for(self, path, is_done):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not is_done(response := self.call("GET", path)):
            assert time.monotonic() < deadline, response.text
            time.sleep(0.5)
        return response


class Tool:
    def __init__(self, name, **variables):
        if not (root := os.environ.get("PNRNET_TEST_TOOLS")):
            pytest.skip("PNRNET_TEST_TOOLS does not name a folder for the real annotation tools")
        self.home = Path(root, name).absolute()
        self.data = self.home.with_name(f"{name}-data")
        self.data.mkdir(parents=True, exist_ok=True)
        if not self.home.exists():
            venv.create(self.home, with_pip=True)
        install = ["install", "--quiet", "--no-compile", "--prefer-binary", *REQUIREMENTS[name]]
        outer = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        subprocess.run([self.home / "bin/pip", *install], env=outer, check=True)
        # None of the user's own settings, such as a database's address, may reach the tool.
        self.variables = {"PATH": os.defpath, "HOME": str(self.data)}
        self.variables |= {key: value.format(self.data) for key, value in variables.items()}
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    @contextmanager
    def running(self, program, *arguments):
        with (self.data / "log.txt").open("ab") as log:
            command = [self.home / "bin" / program, *map(str, arguments)]
            details = {"env": self.variables, "cwd": self.data, "stdin": subprocess.DEVNULL}
            with subprocess.Popen(command, stdout=log, stderr=log, **details) as process:
                try:
                    yield process
                finally:
                    process.terminate()

    def run(self, *command):
        with self.running(*command) as process:
            assert not process.wait(PATIENCE_SECONDS), f"See {self.data / 'log.txt'}"

    def wait_until_listening(self, process):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self.port)):
                return
            time.sleep(0.5)
        pytest.fail(f"It did not start. See {self.data / 'log.txt'}")

    def new_user(self):
        return Client(self.port, f"{secrets.token_hex(4)}@example.com", secrets.token_hex(16))


@pytest.fixture(scope="module")
def label_studio():
    tool = Tool("label-studio", **NO_TELEMETRY)
    user, token = tool.new_user(), secrets.token_hex(16)
    user.headers["Authorization"] = f"Token {token}"
    with tool.running(
        *("label-studio", "start", "--no-browser", "--data-dir", tool.data),
        *("--internal-host", "127.0.0.1", "--port", tool.port, "--enable-legacy-api-token"),
        *("--username", user.name, "--password", user.password, "--user-token", token),
    ) as server:
        tool.wait_until_listening(server)
        yield user


@pytest.fixture(scope="module")
def doccano():
    """Two users: one to import, and one to annotate."""
    tool = Tool(
        "doccano",
        DOCCANO_HOME="{}",
        DATABASE_URL="sqlite:///{}/db.sqlite3",
        MEDIA_ROOT="{}/media",
        DJANGO_SETTINGS_MODULE="config.settings.production",
        DEBUG="False",
        STANDALONE="True",
        SECRET_KEY=secrets.token_hex(32),
    )
    users = tool.new_user(), tool.new_user()
    tool.run("doccano", "init")
    for user in users:
        account = "--username", user.name, "--email", user.name, "--password", user.password
        tool.run("doccano", "createuser", *account)
    (backend,) = tool.home.glob("lib/*/site-packages/backend")
    # `doccano webserver` would listen on every address.
    web = "--bind", f"127.0.0.1:{tool.port}", "--timeout", PATIENCE_SECONDS, "--chdir", backend
    with (
        tool.running("doccano", "task", "--concurrency", 1),
        tool.running("gunicorn", *web, "config.wsgi") as server,
    ):
        tool.wait_until_listening(server)
        for user in users:
            account = {"username": user.name, "password": user.password}
            key = user.call("POST", "/v1/auth/login/", json=account).json()["key"]
            user.cookies.clear()
            user.headers["Authorization"] = f"Token {key}"
        yield users
