"""Quick models of EC2 and GCE that can be made to fail, and whose instances are `Machine`s."""

import json
import socket
import subprocess
import sys
import threading
import uuid
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from compute_schema import check_request
from harness import wait_until
from machine import Machine, shared_folder
from moto_cloud import keep_off_real_clouds

ENDPOINT = "http://127.0.0.1:15001"
TOKEN = "ya29.a-token-for-tests"

QUOTAS = {"full_quota": 10, "no_quota": 0}

GATED = "touch /mnt/started.{n}; until [ -e /mnt/open ] || [ -e /mnt/open.{n} ]; do sleep 0.1; done"

# A setting with which logins find the `nvidia-smi` of `MockCloud.load_driver`.
FINDS_DRIVER = """boot: ['echo "PATH=/mnt:\\$PATH" >> /etc/profile']"""

on_ec2 = pytest.mark.parametrize("cloud", ["ec2"], indirect=True)
on_gce = pytest.mark.parametrize("cloud", ["gce"], indirect=True)

LISTEN = """\
import socket
listener = socket.create_server(("127.0.0.1", 15001), backlog=64)
socket.send_fds(socket.socket(fileno=0), [b"!"], [listener.fileno()])
"""

AWS = f"""\
for word; do input=${{word#file://}}; done
request=$(cat "$input") || exit 252 # The file goes with a controller that is killed.
reply=$(printf %s "$request" | curl -sS --data-binary @- "{ENDPOINT}/$2") || exit 255
case $reply in
  '{{'*) printf '%s\\n' "$reply" ;;
  *) printf '\\n%s\\n' "$reply" >&2; exit 254 ;;
esac
"""


class RefusalError(Exception):
    """`kind` is capacity, rate, bad_request, outage, or one of `QUOTAS`; on EC2 also no_network,
    spot_quota and forbidden. Each cloud has its own words for them."""

    def __init__(self, kind):
        self.kind = kind


@dataclass
class Instance:
    id: str
    tags: dict
    request: dict | None = None
    address: str = "127.0.9.9"
    machine: Machine | None = None
    is_deleted: bool = False
    is_stopped: bool = False
    stops_at_shutdown: bool = False

    @property
    def is_on(self):
        return not self.is_stopped and (self.machine is None or self.machine.is_on)


class MockCloud:
    """`before[CALL]` and `after[CALL]` list what happens around the next calls of that kind:
    launch, list, terminate, start, switch or look_up. Each is a kind of refusal, or a function."""

    def __init__(self, project):
        self.project = project
        self.shared = shared_folder(project)
        self.instances = []
        self.calls = []
        self.before = defaultdict(list)
        self.after = defaultdict(list)
        self.gpus = 0
        self.is_listing_stale = False
        self.edit_boot_script = lambda script: script
        self._tokens = {}
        self._mistakes = []
        self._lock = threading.Lock()
        keep_off_real_clouds(project)
        self.install()

    def __enter__(self):
        ours, theirs = socket.socketpair()
        with ours, theirs:
            command = [*self.project.launcher, sys.executable, "-S", "-c", LISTEN]
            subprocess.run(command, stdin=theirs, check=True)
            [listener] = socket.recv_fds(ours, 1, 1)[1]
        self._server = ThreadingHTTPServer(None, Handler, bind_and_activate=False)
        self._server.socket.close()
        self._server.socket = socket.socket(fileno=listener)
        self._server.cloud = self
        threading.Thread(target=self._server.serve_forever, args=[0.05]).start()
        return self

    def __exit__(self, *_):
        self.project.close()
        self._server.shutdown()
        self._server.server_close()
        with self._lock:
            for instance in self.rented:
                instance.machine.pull_the_plug()
        assert not self._mistakes

    @property
    def rented(self):
        return [instance for instance in self.instances if instance.machine]

    @property
    def billed(self):
        return [instance for instance in self.rented if not self.is_gone(instance)]

    def target(self, more=""):
        """Each instance takes one trial at a time."""
        self.project.write(
            "sweepq.yaml", f"targets:\n  sky: {{{self.settings}, cpus: 1, {more}}}\n"
        )

    def spec(self, command, values="[1]", more=""):
        self.project.write(
            "exp.yaml",
            f"name: exp\ntarget: sky\ncommand: {json.dumps(command)}\n"
            f"params:\n  n: {values}\nomit_args: [n]\n{more}\n",
        )

    def start_gated(self, values=(1,), target=""):
        self.target(target)
        self.spec(GATED, list(values))
        self.project.sweepq("run", "exp.yaml", "--detach")
        for value in values:
            self.wait_for_file(f"started.{value}")

    def bill(self):
        [only] = self.project.json("status")["clouds"]
        return only

    def wait_for_file(self, name):
        wait_until((self.shared / name).exists, f"/mnt/{name}", timeout=120)

    def load_driver(self, script="echo 0, GPU-1, Tesla T4, 15360, 0"):
        draft = self.shared / "draft"
        draft.write_text(f"#!/bin/sh\n{script}\n")
        draft.chmod(0o755)
        draft.replace(self.shared / "nvidia-smi")

    def write_program(self, name, text):
        (self.project.bin / name).write_text(f"#!/bin/sh\n{text}")
        (self.project.bin / name).chmod(0o755)

    def serve(self, request):
        try:
            return self.answer(request)
        except Exception as mistake:
            self._mistakes.append(mistake)
            raise

    def call(self, kind, act):
        self.calls.append(kind)
        self._play(self.before[kind])
        with self._lock:
            result = act()
        self._play(self.after[kind])
        return result

    def launch(self, token, request, identity, tags, boot_script):
        if token in self._tokens:
            assert self._tokens[token].request == request
            return
        address = f"127.0.1.{len(self.instances) + 1}"
        machine = Machine(
            self.project, address, self.edit_boot_script(boot_script), self.has_systemd
        )
        self._tokens[token] = Instance(identity, tags, request, address, machine)
        self.instances.append(self._tokens[token])

    def find(self, identity):
        [instance] = [instance for instance in self.instances if instance.id == identity]
        return instance

    def start(self, identity):
        """At another address, as on both clouds."""
        instance = self.find(identity)
        if self.is_gone(instance) or instance.is_on:
            raise RefusalError("bad_request")
        instance.address = f"127.0.2.{self.calls.count('start')}"
        instance.machine.start(instance.address)

    def terminate(self, identity):
        instance = self.find(identity)
        instance.is_deleted = True
        instance.machine.pull_the_plug()

    def page(self, instances, token):
        """Two at a time, with the token of the next."""
        start = int((token or "0+/=").removesuffix("+/="))
        shown = [] if self.is_listing_stale else instances
        return shown[start : start + 2], f"{start + 2}+/=" if start + 2 < len(shown) else None

    @staticmethod
    def _play(script):
        if script:
            step = script.pop(0)
            if isinstance(step, str):
                raise RefusalError(step)
            step()


class Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.body = json.loads(body) if body else None
        status, reply = self.server.cloud.serve(self)
        try:
            self.send_response(status)
            self.end_headers()
            self.wfile.write((reply if isinstance(reply, str) else json.dumps(reply)).encode())
        except ConnectionError:
            pass  # The test has killed the caller.

    do_GET = do_POST = do_DELETE = serve  # noqa: N815

    def log_message(self, *_):
        pass


class MockEc2(MockCloud):
    settings = "type: ec2, region: us-west-2, instance_type: m5.large, image: ami-1"
    has_systemd = True

    def install(self):
        self.write_program("aws", AWS)

    def is_gone(self, instance):
        has_disk = instance.is_on or instance.is_stopped or instance.stops_at_shutdown
        return instance.is_deleted or not has_disk

    def answer(self, request):
        operation = request.path.removeprefix("/")
        kinds = {
            "run-instances": "launch",
            "describe-instances": "list",
            "terminate-instances": "terminate",
            "start-instances": "start",
            "modify-instance-attribute": "switch",
            "describe-instance-types": "look_up",
        }
        act = getattr(self, operation.replace("-", "_"))
        try:
            return 200, self.call(kinds.get(operation, operation), lambda: act(request.body))
        except RefusalError as refusal:
            return 200, self._refuse(refusal.kind)

    def _refuse(self, kind):
        if kind == "no_network":
            return 'Could not connect to the endpoint URL: "https://sso.invalid/credentials"'
        if kind in QUOTAS:
            return f"An error occurred (VcpuLimitExceeded): vCPU limit of {QUOTAS[kind]} allows"
        code = {
            "capacity": "InsufficientInstanceCapacity",
            "rate": "RequestLimitExceeded",
            "bad_request": "InvalidParameterValue",
            "outage": "InternalError",
            "spot_quota": "MaxSpotInstanceCountExceeded",
            "forbidden": "UnauthorizedOperation",
        }[kind]
        return f"An error occurred ({code}) when calling the operation: {kind}"

    def run_instances(self, request):
        assert request["InstanceInitiatedShutdownBehavior"] == "terminate"
        assert len(request["UserData"].encode()) <= 16 * 1024
        tags = {tag["Key"]: tag["Value"] for tag in request["TagSpecifications"][0]["Tags"]}
        identity = f"i-{len(self.instances)}"
        self.launch(request["ClientToken"], request, identity, tags, request["UserData"])
        return {}

    def terminate_instances(self, request):
        self.terminate(*request["InstanceIds"])
        return {}

    def start_instances(self, request):
        self.start(*request["InstanceIds"])
        return {}

    def modify_instance_attribute(self, request):
        instance = self.find(request["InstanceId"])
        assert "InstanceMarketOptions" not in instance.request, "a one-time spot cannot stop"
        behavior = request["InstanceInitiatedShutdownBehavior"]["Value"]
        instance.stops_at_shutdown = {"stop": True, "terminate": False}[behavior]
        return {}

    def describe_instances(self, request):
        instances, token = self.page(self.instances, request.get("NextToken"))
        entries = [
            {
                "InstanceId": one.id,
                "State": {"Name": self._state_of(one)},
                "PublicIpAddress": one.address,
                "Tags": [{"Key": key, "Value": value} for key, value in one.tags.items()],
            }
            for one in instances
        ]
        return {"Reservations": [{"Instances": entries}], "NextToken": token}

    def describe_instance_types(self, _):
        kind = {"VCpuInfo": {"DefaultVCpus": 2}, "MemoryInfo": {"SizeInMiB": 8192}}
        if self.gpus:
            kind["GpuInfo"] = {"Gpus": [{"Name": "T4", "Count": self.gpus}]}
        return {"InstanceTypes": [kind]}

    def describe_images(self, _):
        mappings = [
            {"DeviceName": "/dev/sdb", "Ebs": {"DeleteOnTermination": False, "VolumeSize": 500}},
            {"DeviceName": "/dev/sdc", "VirtualName": "ephemeral0"},
            {"DeviceName": "/dev/xvda", "Ebs": {"DeleteOnTermination": False, "VolumeSize": 8}},
        ]
        return {"Images": [{"RootDeviceName": "/dev/xvda", "BlockDeviceMappings": mappings}]}

    def describe_security_groups(self, _):
        everyone = {"IpProtocol": "-1", "IpRanges": [{"CidrIp": "127.0.0.0/8"}]}
        return {"SecurityGroups": [{"IpPermissions": [everyone]}]}

    def _state_of(self, instance):
        if self.is_gone(instance):
            return "terminated"
        return "running" if instance.is_on else "stopped"


class MockGce(MockCloud):
    """Fails the test for a request that Compute's discovery document does not allow."""

    settings = (
        "type: gce, project: lab-1, zone: us-central1-a, instance_type: n1-standard-2, "
        "image_project: debian-cloud, image_family: debian-12"
    )
    has_systemd = False

    def install(self):
        self._operations = {}
        self.write_program("gcloud", f'[ "$1 $2" = "auth print-access-token" ] && echo {TOKEN}\n')
        self.project.env["CLOUDSDK_API_ENDPOINT_OVERRIDES_COMPUTE"] = f"{ENDPOINT}/compute/v1/"

    def is_gone(self, instance):
        return instance.is_deleted

    def answer(self, request):
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, {}
        url = urlsplit(request.path)
        query = dict(parse_qsl(url.query))
        method, parameters = check_request(request.command, url.path, query, request.body)
        kind, act = {
            "instances.insert": ("launch", lambda: self._insert(parameters, request.body)),
            "instances.list": ("list", lambda: self._list(parameters)),
            "instances.delete": ("terminate", lambda: self.terminate(parameters["instance"])),
            "instances.start": ("start", lambda: self._start(parameters["instance"])),
            "zoneOperations.wait": ("wait", lambda: self._operations[parameters["operation"]]),
            "machineTypes.get": ("look_up", self._machine_type),
            "images.getFromFamily": ("image", dict),
        }[method]
        try:
            return 200, self.call(kind, act) or {}
        except RefusalError as refusal:
            return self._refuse(refusal.kind)

    def _refuse(self, kind):
        if kind == "capacity":
            errors = [{"code": "ZONE_RESOURCE_POOL_EXHAUSTED", "message": kind}]
            return 200, self._start_operation(error={"errors": errors}, httpErrorStatusCode=503)
        if kind in QUOTAS:
            errors = [{"code": "QUOTA_EXCEEDED", "message": f"Limit: {QUOTAS[kind]}.0 globally."}]
            return 200, self._start_operation(error={"errors": errors}, httpErrorStatusCode=403)
        status, reason = {
            "rate": (403, "rateLimitExceeded"),
            "bad_request": (400, "invalid"),
            "outage": (503, "backendError"),
        }[kind]
        return status, {"error": {"code": status, "errors": [{"reason": reason, "message": kind}]}}

    def _start_operation(self, **result):
        name = f"operation-{uuid.uuid4()}"
        self._operations[name] = {"name": name, "status": "DONE", **result}
        return {"name": name, "status": "RUNNING"}

    def _insert(self, parameters, body):
        token = uuid.UUID(parameters["requestId"])
        metadata = {item["key"]: item["value"] for item in body["metadata"]["items"]}
        self.launch(token, body, body["name"], body["labels"], metadata["startup-script"])
        return self._start_operation()

    def _start(self, name):
        self.start(name)
        return self._start_operation()

    def _list(self, parameters):
        assert parameters["filter"] == "labels.sweepq-name:*"
        present = [one for one in self.instances if not one.is_deleted]
        instances, token = self.page(present, parameters.get("pageToken"))
        items = [
            {
                "name": one.id,
                "status": "RUNNING" if one.is_on else "TERMINATED",
                "labels": one.tags,
                "networkInterfaces": [{"accessConfigs": [{"natIP": one.address}]}],
            }
            for one in instances
        ]
        return {key: value for key, value in [("items", items), ("nextPageToken", token)] if value}

    def _machine_type(self):
        gpus = [{"guestAcceleratorType": "nvidia-l4", "guestAcceleratorCount": self.gpus}]
        return {"guestCpus": 2, "memoryMb": 7680, **({"accelerators": gpus} if self.gpus else {})}
