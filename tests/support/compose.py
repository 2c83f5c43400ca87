"""The compose file's services as local processes, with its own commands and configuration.

Volumes become folders, and each container's host name and ports become a free loopback port.
"""

import getpass
import re
import shlex
import subprocess
from collections import defaultdict
from contextlib import ExitStack, contextmanager

import httpx
import yaml

from tests.support import rig

IMAGE_VARIABLES = dict(re.findall(r"(WARDTWIN_\w+)=(\S+)", (rig.ROOT / "Dockerfile").read_text()))


def services(variables):
    """The services that `docker compose up` would start."""
    text = re.sub(
        r"\$\{(\w+):-([^}]*)\}",
        lambda match: variables.get(match[1], match[2]),
        (rig.ROOT / "docker-compose.yml").read_text(),
    )
    profile = variables.get("COMPOSE_PROFILES")
    defined = yaml.safe_load(text)["services"]
    return {
        name: each for name, each in defined.items() if profile in each.get("profiles", [profile])
    }


class Deployment:
    def __init__(self, folder, variables):
        self.folder, self.services = folder, services(variables)
        self.ports = defaultdict(rig.free_port)  # by service and port
        self.running = {}
        for name in self.services:
            self._mount(name)

    def volume(self, name):
        return self.folder / "volumes" / name

    def url(self, service, port=8000):
        return f"http://127.0.0.1:{self.ports[service, port]}"

    def get(self, service, path):
        token = (self.volume("data") / "secrets/web.token").read_text()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.get(self.url(service) + path, headers=headers, timeout=rig.PATIENCE_SECONDS)

    def prometheus(self, path, **parameters):
        answer = httpx.get(f"{self.url('prometheus', 9090)}/api/v1/{path}", params=parameters)
        return answer.raise_for_status().json()["data"]

    def query(self, expression):
        return self.prometheus("query", query=expression)["result"]

    def words(self, name, command):
        words = shlex.split(command) if isinstance(command, str) else command
        return [
            str(self.ports[name, int(word)]) if word.isdigit() and "port" in before else word
            for before, word in zip(
                ["", *words], (self._local(name, w) for w in words), strict=False
            )
        ]

    def variables(self, name):
        given = IMAGE_VARIABLES | self.services[name].get("environment", {})
        return {key: self._local(name, value) for key, value in given.items()}

    def run(self, name, command):
        """`docker compose run`, for a service of our own image."""
        return rig.wardtwin(*self.words(name, command), env=self.variables(name))

    @contextmanager
    def up(self):
        with ExitStack() as stack:
            self.run("provision", self.services["provision"]["command"])
            for name, port in (("mosquitto", 1883), ("prometheus", 9090)):
                words = self.words(name, self.services[name]["command"])
                arguments = [word for word in words if word != name]  # else the image's entry point
                server = subprocess.Popen([rig.program(name), *arguments])
                stack.enter_context(server)
                stack.callback(server.kill)
                rig.wait_for(lambda key=(name, port): rig.is_listening(self.ports[key]), name)
            for name, service in self.services.items():
                if service["image"].startswith("wardtwin:") and name != "provision":
                    words = self.words(name, service["command"])
                    started = rig.Service(*words, env=self.variables(name))
                    self.running[name] = stack.enter_context(started)
            for name, service in self.running.items():
                service.says("Metrics")
                rig.wait_for(lambda name=name: self.get(name, "/readyz").is_success, name)
            yield

    def _mounts(self, name):
        return [volume.split(":")[:2] for volume in self.services[name]["volumes"]]

    def _mount(self, name):
        for source, target in self._mounts(name):
            place = self.folder / name / target[1:]
            place.parent.mkdir(parents=True, exist_ok=True)
            if "/" not in source:
                self.volume(source).mkdir(parents=True, exist_ok=True)
                if not place.exists():
                    place.symlink_to(self.volume(source))
                continue
            place.mkdir()
            for file in (rig.ROOT / source).glob("*"):
                if file.is_file():
                    (place / file.name).write_text(self._local(name, file.read_text()))

    def _local(self, name, text):
        def port(service, number):
            return self.ports[service, int(number)]

        targets = "|".join(target for _, target in self._mounts(name))
        for pattern, local in {
            rf"(?<![\w/])({targets}|/out)\b": lambda m: f"{self.folder / name}{m[1]}",
            rf"\b({'|'.join(self.services)}):(\d+)": lambda m: f"127.0.0.1:{port(m[1], m[2])}",
            r"0\.0\.0\.0:(\d+)": lambda m: f"127.0.0.1:{port(name, m[1])}",
            r"listener (\d+)": lambda m: (
                f"user {getpass.getuser()}\nlistener {port(name, m[1])} 127.0.0.1"
            ),
            r"172\.16\.0\.0/12": "127.0.0.0/8",  # Docker's gateway
            r"_interval: 15s": "_interval: 1s",
        }.items():
            text = re.sub(pattern, local, text)
        return text
