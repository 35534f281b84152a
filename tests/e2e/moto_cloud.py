"""The real `aws` command, talking to moto on loopback."""

import shutil
import subprocess

from harness import REPOSITORY, wait_until

CLOUD_TOOLS = REPOSITORY / "build/clouds"
ENDPOINT = "http://127.0.0.1:15000"
AWS_ENV = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_ENDPOINT_URL": ENDPOINT,
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
}


def keep_off_real_clouds(project):
    """Takes this machine's own logins, proxies and cloud commands out of the project's reach."""
    for name in list(project.env):
        if name.startswith(("AWS_", "CLOUDSDK_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            del project.env[name]
    project.env.update(AWS_ENV)
    for name in ("aws", "gcloud", "gsutil"):
        program = project.bin / name
        if not program.exists():
            program.write_text(f"#!/bin/sh\necho 'this test has no {name}' >&2\nexit 127\n")
            program.chmod(0o755)
        assert shutil.which(name, path=project.env["PATH"]) == str(program)


class Moto:
    """Runs where `project.launcher` leads, which must be a network of the test's own."""

    def __init__(self, project):
        assert project.launcher
        self.project = project
        # A script, so that it has the dummy keys also where the project's variables do not reach.
        settings = " ".join(f"{name}={value}" for name, value in AWS_ENV.items())
        self.program = project.bin / "aws"
        self.program.write_text(f'#!/bin/sh\n{settings} exec {CLOUD_TOOLS}/bin/aws "$@"\n')
        self.program.chmod(0o755)
        keep_off_real_clouds(project)

    def __enter__(self):
        command = [CLOUD_TOOLS / "bin/moto_server", "--host=127.0.0.1", "--port=15000"]
        with (self.project.base / "moto.log").open("w") as log:
            self._server = subprocess.Popen(
                [*self.project.launcher, *command], env=AWS_ENV, stdout=log, stderr=log
            )
        try:
            wait_until(lambda: self.get("/moto-api/") is not None, "moto to start", timeout=120)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()

    def aws(self, *arguments):
        """What the real command prints. Each call costs about a second."""
        finished = self._run(self.program, *arguments)
        assert finished.returncode == 0, finished.stderr
        return finished.stdout.decode()

    def get(self, path):
        """The bytes at `/BUCKET/KEY`, or None."""
        finished = self._curl(path)
        return finished.stdout if finished.returncode == 0 else None

    def put(self, path, content=b""):
        """Makes `/BUCKET`, or stores an object at `/BUCKET/KEY`."""
        options = ["-XPUT", "-HContent-Type: application/octet-stream", "--data-binary", "@-"]
        finished = self._curl(path, *options, content=content)
        assert finished.returncode == 0, finished.stderr

    def _curl(self, path, *options, content=b""):
        login = ["--aws-sigv4", "aws:amz:us-east-1:s3", "--user", "test:test"]
        return self._run("curl", "-fsS", *login, *options, ENDPOINT + path, content=content)

    def _run(self, *command, content=b""):
        return subprocess.run(
            [*self.project.launcher, *map(str, command)],
            env=self.project.env,
            input=content,
            capture_output=True,
            check=False,
        )
