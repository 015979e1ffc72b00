"""Runs in Docker, in an image built from the artifact's own Dockerfile."""

import io
import os
import tarfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rra.base.errors import RraError
from rra.base.files import digest
from rra.execution.sandboxes.sandbox import INSIDE, Job, Mount, job_environment

if TYPE_CHECKING:
    from docker import DockerClient

_LABEL = "rra.build"
_IMAGE_USER = 1000
_GRACE = 30  # seconds after which a container ends itself, should we have been killed


def connect() -> "tuple[DockerClient | None, str]":
    """The engine, or why there is none."""
    host = os.environ.get("DOCKER_HOST", "")
    if host.startswith("unix:///") and not os.path.exists(host.removeprefix("unix://")):
        return None, "no Docker engine answers"  # the SDK would leave a socket open
    import docker

    try:
        client = docker.from_env(timeout=600)
    except docker.errors.DockerException:
        return None, "no Docker engine answers"
    return client, ""


class Docker:
    name = "docker"
    isolates = True
    overlays = False
    remaps = True

    def __init__(self, client: "DockerClient", build: Path, base_image: str | None) -> None:
        self._client, self._base_image = client, base_image
        self._labels = {_LABEL: digest(str(build))[:16]}
        self.image = ""
        mine = {"label": f"{_LABEL}={self._labels[_LABEL]}"}
        for left in client.containers.list(all=True, filters=dict(mine)):  # by a killed build
            left.remove(force=True)

    def close(self) -> None:
        self._client.close()

    def inside(self, mount: Mount) -> str:
        return "/environment" if mount.name == "env" else f"{INSIDE}/{mount.name}"

    def build(
        self, files: Mapping[str, bytes], index: str, log: Path, say: Callable[[str], None]
    ) -> bool:
        """Build the Dockerfile's environment stage from these files of the artifact."""
        context = io.BytesIO()
        with tarfile.open(fileobj=context, mode="w") as tar:
            for name, content in sorted(files.items()):
                info = tarfile.TarInfo(name)
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
        context.seek(0)
        arguments = {"BASE_IMAGE": self._base_image} if self._base_image else {}
        arguments["UV_DEFAULT_INDEX"] = index
        steps = self._client.api.build(
            fileobj=context,
            custom_context=True,
            target="environment",
            buildargs=arguments,
            network_mode="host",
            forcerm=True,
            rm=True,
            decode=True,
            timeout=3600,
        )
        self.image, reached_setup = "", False
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w", encoding="utf-8") as file:
            for step in steps:
                text = step.get("stream", "")
                file.write(text)
                say(text.strip().rpartition("\n")[2])
                reached_setup |= "01_environment.sh" in text
                self.image = step.get("aux", {}).get("ID", self.image)
                if "error" in step and not reached_setup:
                    raise RraError(
                        f"Docker cannot prepare the base image: {step['error']}",
                        hint="Give --base-image a Debian or Ubuntu image with Python 3.10 or up.",
                    )
                if "error" in step:
                    return False
        return bool(self.image)

    def run(self, job: Job, log: Path, limit: float, tick: Callable[[], None]) -> int | None:
        log.write_bytes(b"")
        mounts = [mount for mount in job.mounts if mount.name != "env"]
        mounts.append(Mount("log", log, writable=True))
        user = f"{os.getuid()}:{os.getgid()}"
        if os.getuid() == 0:
            user = f"{_IMAGE_USER}:{_IMAGE_USER}"
            for path in (job.temporary, *(mount.host for mount in mounts if mount.writable)):
                os.chown(path, _IMAGE_USER, _IMAGE_USER)
        from docker.types import DeviceRequest
        from docker.types import Mount as Bind

        binds = [
            Bind(self.inside(m), str(m.host), "bind", read_only=not m.writable) for m in mounts
        ]
        limits: dict[str, Any] = {"pids_limit": 4096, "shm_size": "1g"}
        if job.memory:
            limits |= {"mem_limit": job.memory, "memswap_limit": job.memory}
        if job.cpus:
            limits["nano_cpus"] = min(job.cpus, os.cpu_count() or 1) * 10**9
        if job.gpus:
            own = DeviceRequest(device_ids=list(job.gpus), capabilities=[["gpu"]])
            limits["device_requests"] = [own]
        script = f'exec timeout -s KILL {limit + _GRACE:.0f} "$@" >{INSIDE}/log 2>&1 </dev/null'
        container = self._client.containers.create(
            self.image,
            ["bash", "-c", script, "job", *job.argv],
            environment=job_environment(job, "/tmp"),
            mounts=[*binds, Bind("/tmp", str(job.temporary), "bind")],
            user=user,
            working_dir="/tmp",
            network_mode="host" if job.network else "none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            labels=self._labels,
            **limits,
        )
        try:
            container.start()
            deadline = time.monotonic() + limit
            while time.monotonic() < deadline:
                container.reload()
                if container.status == "exited":
                    return int(container.attrs["State"]["ExitCode"])
                tick()
                time.sleep(0.05)
            return None
        finally:
            with suppress(OSError):
                container.remove(force=True)
