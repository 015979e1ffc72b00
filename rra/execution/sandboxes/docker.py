"""Runs in Docker, in an image built from the artifact's own Dockerfile."""

import io
import os
import shutil
import tarfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rra.base import shipped
from rra.base.errors import RraError
from rra.base.files import digest
from rra.execution.sandboxes.job import INSIDE, Job, Mount, job_environment
from rra.execution.sandboxes.sandbox import Installation, Sandbox, SandboxSettings, Unavailable
from rra.execution.system_packages import install_command

if TYPE_CHECKING:
    from docker import DockerClient

_LABEL = "rra.build"
_ENVIRONMENT = "/environment"  # as in the Dockerfile
_NO_ENGINE = "no Docker engine answers"
_IMAGE_USER = 1000
_GRACE = 30  # seconds after which a container ends itself, should we have been killed


class Docker(Sandbox):
    name = "docker"
    title = "Docker"
    platforms = ("linux", "darwin")
    remaps = True
    has_image = True

    def __init__(self, client: "DockerClient", build: Path, base_image: str | None) -> None:
        self._client, self._base_image = client, base_image
        self._labels = {_LABEL: digest(str(build))[:16]}
        self._image, self._platform = "", f"linux-{client.info()['Architecture']}"
        mine = {"label": f"{_LABEL}={self._labels[_LABEL]}"}
        for left in client.containers.list(all=True, filters=dict(mine)):  # by a killed build
            left.remove(force=True)

    @classmethod
    def open(cls, settings: SandboxSettings) -> Sandbox:
        host = os.environ.get("DOCKER_HOST", "")
        if host.startswith("unix:///") and not os.path.exists(host.removeprefix("unix://")):
            raise Unavailable(_NO_ENGINE)  # the SDK would leave a socket open
        import docker

        try:
            client = docker.from_env(timeout=600)
        except docker.errors.DockerException:
            raise Unavailable(_NO_ENGINE) from None
        return cls(client, settings.build, settings.base_image)

    @classmethod
    def how_to_get(cls) -> str:
        if shutil.which("dockerd"):
            return "start Docker, or set DOCKER_HOST"
        return install_command("docker")

    def can_trace(self, folder: Path) -> bool:
        """The tracer starts inside the container. If ptrace is forbidden, its list stays empty."""
        return True

    @property
    def platform(self) -> str:
        return self._platform

    def close(self) -> None:
        self._client.close()

    def inside(self, mount: Mount) -> str:
        return _ENVIRONMENT if mount.name == "env" else f"{INSIDE}/{mount.name}"

    def install(self, installation: Installation) -> bool:
        """Build the Dockerfile's environment stage."""
        context, log = io.BytesIO(), installation.log
        with tarfile.open(fileobj=context, mode="w") as tar:
            for name, content in sorted(installation.files.items()):
                info = tarfile.TarInfo(name)
                info.size = len(content)
                tar.addfile(info, io.BytesIO(content))
        context.seek(0)
        arguments = {"BASE_IMAGE": self._base_image} if self._base_image else {}
        arguments |= installation.arguments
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
        self._image, reached_setup = "", False
        log.parent.mkdir(parents=True, exist_ok=True)
        with log.open("w", encoding="utf-8") as file:
            for step in steps:
                text = step.get("stream", "")
                file.write(text)
                installation.show(text.strip().rpartition("\n")[2])
                reached_setup |= "01_environment.sh" in text
                self._image = step.get("aux", {}).get("ID", self._image)
                if "error" in step and not reached_setup:
                    raise RraError(
                        f"Docker cannot prepare the base image: {step['error']}",
                        hint="Give --base-image a Debian or Ubuntu image with Python 3.10 or up.",
                    )
                if "error" in step:
                    return False
        return bool(self._image)

    def run(self, job: Job, log: Path, limit: float, tick: Callable[[], None]) -> int | None:
        log.write_bytes(b"")
        mounts = [mount for mount in job.mounts if mount.name != "env"]
        mounts.append(Mount("log", log, writable=True))
        argv, env = job.argv, job_environment(job, "/tmp")
        if job.trace:  # nothing outside a container can follow its processes
            job.trace.file.write_bytes(b"")
            mounts.append(Mount("tracer", shipped.templates() / "tools"))
            mounts.append(Mount("opened", job.trace.file, writable=True))
            tracer = [f"{_ENVIRONMENT}/tool-python", "-E", "-S", "-B", f"{INSIDE}/tracer/tracer.py"]
            argv = [*tracer, f"{INSIDE}/opened", job.trace.start, *argv]
        user = f"{os.getuid()}:{os.getgid()}"
        if os.getuid() == 0:
            user = f"{_IMAGE_USER}:{_IMAGE_USER}"
            for path in (job.temporary, *(mount.host for mount in mounts if mount.writable)):
                os.chown(path, _IMAGE_USER, _IMAGE_USER)
        from docker.errors import APIError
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
            # A container has only the run's GPUs, and numbers them from 0.
            env["CUDA_VISIBLE_DEVICES"] = ",".join(map(str, range(len(job.gpus))))
        script = f'exec timeout -s KILL {limit + _GRACE:.0f} "$@" >{INSIDE}/log 2>&1 </dev/null'
        container = self._client.containers.create(
            self._image,
            ["bash", "-c", script, "job", *argv],
            environment=env,
            mounts=[*binds, Bind("/tmp", str(job.temporary), "bind")],
            user=user,
            working_dir="/tmp",
            network_mode="host" if job.network else "none",
            hostname=None if job.network else "localhost",  # it resolves with no network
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
        except APIError as error:
            if not job.gpus or container.status != "created":
                raise
            log.write_text(f"Docker needs NVIDIA's Container Toolkit: {error.explanation}\n")
            return 125
        finally:
            with suppress(OSError):
                container.remove(force=True)
