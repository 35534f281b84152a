"""Renting from EC2 and GCE. Each instance is a real sshd that the generated script has set up."""

import json
import time

import pytest

from harness import wait_until
from mock_cloud import FINDS_DRIVER, GATED, TOKEN, Instance, on_ec2, on_gce


def test_instances_are_rented_reused_and_ended(cloud, project):
    # The instances of others fill the first pages.
    others = [Instance(f"other-{n}", {"sweepq-name": f"other-{n}"}) for n in range(3)]
    cloud.instances += others
    cloud.target("max_hosts: 2, price: 6, boot: ['echo ready $HOME > /var/tmp/flag', 'true']")
    cloud.spec(
        f"{GATED}; cat /var/tmp/flag > {{trial_dir}}/out; id -un >> {{trial_dir}}/out",
        "[1, 2, 3, 4, 5]",
    )
    run = project.start("run", "exp.yaml", "--json")
    cloud.wait_for_file("started.1")
    cloud.wait_for_file("started.2")

    wait_until(lambda: "which is its max_hosts" in project.sweepq("status").stdout, "the reason")
    assert "sky has 2 instances at $12.00 an hour" in project.sweepq("status").stdout
    (cloud.shared / "open").touch()
    rows = json.loads(run.communicate(timeout=120)[0])

    assert [row["state"] for row in rows] == ["succeeded"] * 5
    outputs = {(project.root / row["dir"] / "out").read_text() for row in rows}
    assert outputs == {"ready /root\nsweepq\n"}
    assert len(cloud.rented) == 2
    assert cloud.billed == []
    assert not any(other.is_deleted for other in others)
    assert cloud.bill()["instances"] == 0
    assert cloud.bill()["spent"] == pytest.approx(6 * cloud.bill()["hours"])
    assert [file.name for file in project.workspace.glob("clouds/*/*")] == ["account.json"]


@on_ec2
def test_no_more_is_rented_than_the_trials_fill_and_an_idle_instance_goes(cloud, project):
    cloud.start_gated((1, 2), "max_hosts: 8, idle: 0")

    (cloud.shared / "open.1").touch()
    wait_until(lambda: len(cloud.billed) == 1, "the idle instance to end")

    assert project.counts() == {"succeeded": 1, "running": 1}
    project.sweepq("stop", "exp")
    assert cloud.billed == []
    assert len(cloud.rented) == 2


@on_ec2
def test_a_retry_rents_again_under_the_same_controller(cloud, project, gates):
    project.sweepq("run", "--name", "keeper", "--detach", "--", "gate", "keeper")
    cloud.target()
    cloud.spec("test -e /mnt/fixed")
    project.sweepq("run", "exp.yaml", status=1)
    wait_until(lambda: cloud.billed == [], "the first instance to end")
    (cloud.shared / "fixed").touch()

    project.sweepq("retry", "exp")

    assert [row["state"] for row in project.json("results", "exp")] == ["succeeded"]
    assert len(cloud.rented) == 2
    gates.open_all()
    project.sweepq("wait")


@on_ec2
def test_one_instance_serves_the_steps_of_a_pipeline_from_an_odd_workspace(cloud, project):
    cloud.target()
    project.write("exp.yaml", "target: sky\ncommand: 'true'\nsteps: {a: {}, b: {needs: a}}\n")

    project.sweepq("run", "exp.yaml", "--workspace", '100% "odd"/.sweepq')

    assert len(cloud.rented) == 1
    assert cloud.billed == []


@on_ec2
def test_a_trial_on_two_nodes_gets_two_instances(cloud, project):
    cloud.target("max_hosts: 4")
    cloud.spec("touch /mnt/rank.{node_rank}", more="resources: {nodes: 2}")

    project.sweepq("run", "exp.yaml")

    assert sorted(file.name for file in cloud.shared.iterdir()) == ["rank.0", "rank.1"]
    assert len(cloud.rented) == 2
    assert cloud.billed == []


def test_capacity_and_rate_errors_are_waited_out(cloud, project):
    cloud.before["launch"] = ["capacity", "rate"]
    cloud.before["list"] = ["rate"]
    cloud.before["terminate"] = ["outage"]
    cloud.before["look_up"] = ["bad_request"]
    cloud.target("max_hosts: 3")
    cloud.spec("true")

    run = project.sweepq("run", "exp.yaml")

    assert "goes on trying" in run.stderr
    assert cloud.calls.count("launch") == 3
    assert len(cloud.rented) == 1
    assert cloud.billed == []


def test_a_reclaimed_instances_trial_resumes_from_its_synced_checkpoint(cloud, project):
    cloud.target("spot: true, sync_every: 1s")
    cloud.spec(
        "cd {trial_dir}; if [ -e checkpoint ]; then echo step=$(cat checkpoint); "
        "else echo 7 > checkpoint; sleep 1000; fi",
        more="metrics: [step]",
    )
    run = project.start("run", "exp.yaml", "--json")
    wait_until(lambda: list(project.workspace.glob("trials/*/checkpoint")), "a sync", timeout=120)

    cloud.terminate(cloud.rented[0].id)
    output, messages = run.communicate(timeout=120)

    [row] = json.loads(output)
    assert (row["state"], row["attempts"], row["metrics"]) == ("succeeded", 2, {"step": 7})
    assert "has gone" in messages
    assert len(cloud.rented) == 2
    assert cloud.billed == []


@pytest.mark.parametrize(
    ("cloud", "resources", "reason"),
    [
        ("ec2", "{gpus: 2}", "needs 2 GPUs"),
        ("gce", "{gpus: 2}", "needs 2 GPUs"),
        ("ec2", "{memory: 64GB}", "of memory"),
        ("ec2", "{time: 2d}", "raise `max_age`"),
    ],
    indirect=["cloud"],
)
def test_nothing_is_rented_for_a_trial_that_cannot_fit(cloud, project, resources, reason):
    cloud.gpus = 1
    cloud.target()
    cloud.spec("true", "[1, 2, 3]", f"resources: {resources}")

    assert reason in project.sweepq("run", "exp.yaml", status=1).stderr
    assert "launch" not in cloud.calls


@on_ec2
def test_a_misfit_that_only_the_instance_shows_costs_one_instance(cloud, project):
    cloud.gpus = 1
    cloud.load_driver()
    cloud.target(FINDS_DRIVER)
    cloud.spec("true", "[1, 2]", "resources: {gpus: 1, gpu_types: [z9000]}")

    assert "of type z9000" in project.sweepq("run", "exp.yaml", status=1).stderr
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@pytest.mark.parametrize(
    ("cloud", "look_up"), [("gce", []), ("ec2", ["forbidden"])], indirect=["cloud"]
)
def test_trials_wait_for_a_driver_that_loads_late(cloud, project, look_up):
    cloud.gpus = 1
    cloud.before["look_up"] += look_up
    cloud.load_driver("echo no driver yet; exit 9")
    cloud.target(FINDS_DRIVER)
    cloud.spec("true", "[1, 2]", "resources: {gpus: 1}")
    project.sweepq("run", "exp.yaml", "--detach")

    reason = "shows 0 of its 1 GPU (nvidia-smi fails: no driver yet)"
    wait_until(lambda: reason in project.sweepq("status").stdout, "the reason", timeout=60)
    cloud.load_driver()
    project.sweepq("wait", "exp")

    assert project.counts() == {"succeeded": 2}
    assert len(cloud.rented) == 1


def test_a_rejected_request_fails_the_trials_with_the_clouds_reason(cloud, project):
    cloud.before["launch"] = ["bad_request"] * 100
    cloud.target()
    cloud.spec("true", "[1, 2, 3]")

    assert "bad_request" in project.sweepq("run", "exp.yaml", status=1).stderr
    assert project.counts() == {"failed": 3}
    assert "clouds" not in project.json("status")


def test_a_quota_of_zero_is_not_waited_for(cloud, project):
    cloud.before["launch"] = ["full_quota"] + ["no_quota"] * 100
    cloud.target()
    cloud.spec("true")

    messages = project.sweepq("run", "exp.yaml", status=1).stderr

    assert "goes on trying" in messages
    assert "vCPU limit of 0" in messages or "Limit: 0.0" in messages


@on_ec2
def test_a_spot_quota_that_never_gives_an_instance_is_named(cloud, project):
    cloud.before["launch"] = ["spot_quota"] * 100
    cloud.settings = cloud.settings.replace("m5.large", "g5.xlarge")
    cloud.target("spot: true")
    cloud.spec("true")

    messages = project.sweepq("run", "exp.yaml", status=1).stderr

    assert "Spot Instance Requests for G and VT instances" in messages
    assert cloud.calls.count("launch") == 4


@on_ec2
def test_a_login_service_out_of_reach_is_waited_for(cloud, project):
    cloud.before["launch"] = ["no_network"]
    cloud.target()
    cloud.spec("true")

    assert "goes on trying" in project.sweepq("run", "exp.yaml").stderr


@on_ec2
def test_failing_boot_lines_are_reported(cloud, project):
    cloud.target("""boot: ["echo 'it'\\\\''s broken'", exit 3, touch /mnt/too_far]""")
    cloud.spec("true")

    run = project.sweepq("run", "exp.yaml", status=1)

    assert "`boot` failed (exit code 3): it's broken" in run.stderr
    assert not (cloud.shared / "too_far").exists()
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@on_ec2
def test_another_architecture_costs_one_instance(cloud, project):
    uname = "echo echo Linux riscv64 >/run/uname; chmod +x /run/uname"
    cloud.target(f"boot: ['{uname}', mount --bind /run/uname /usr/bin/uname]")
    cloud.spec("true")

    messages = project.sweepq("run", "exp.yaml", status=1).stderr

    assert "it is Linux riscv64" in messages
    assert "choose another `instance_type`" in messages
    assert len(cloud.rented) == 1
    assert cloud.billed == []


@on_ec2
def test_a_machine_with_another_host_key_gets_no_trial_and_few_tries(cloud, project):
    # The key that it is given goes where its sshd does not look, so it never shows that one.
    cloud.edit_boot_script = lambda script: script.replace("=/etc/ssh/", "=/run/")
    cloud.target("boot: [touch /mnt/booted], ssh_options: [-oStrictHostKeyChecking=no]")
    cloud.spec("true")
    project.sweepq("run", "exp.yaml", "--detach")
    cloud.wait_for_file("booted")
    log = cloud.rented[0].machine.folder / "sshd.log"
    start = time.monotonic()
    tries = log.read_text().count("[preauth]")

    wait_until(lambda: log.read_text().count("[preauth]") >= tries + 2, "two tries", timeout=120)

    assert time.monotonic() - start > 4  # Quicker ones could get this address banned.
    assert project.counts() == {"waiting": 1}
    assert "Accepted" not in log.read_text()


def test_no_login_fails_while_the_boot_lines_run(cloud, project):
    cloud.target("boot: ['touch /mnt/booting; until [ -e /mnt/open ]; do sleep 0.1; done']")
    cloud.spec("touch /mnt/ran")
    run = project.start("run", "exp.yaml")
    cloud.wait_for_file("booting")
    log = cloud.rented[0].machine.folder / "sshd.log"

    wait_until(lambda: log.read_text().count("Accepted") >= 3, "three logins", timeout=120)
    assert not (cloud.shared / "ran").exists()
    (cloud.shared / "open").touch()
    run.communicate(timeout=120)

    assert run.returncode == 0
    assert "authenticating user" not in log.read_text()


@on_ec2
def test_every_volume_of_the_image_is_deleted_with_the_instance(cloud, project):
    cloud.target("disk: 50GB")
    cloud.spec("true")

    project.sweepq("run", "exp.yaml")

    assert cloud.rented[0].request["BlockDeviceMappings"] == [
        {"DeviceName": "/dev/xvda", "Ebs": {"DeleteOnTermination": True, "VolumeSize": 50}},
        {"DeviceName": "/dev/sdb", "Ebs": {"DeleteOnTermination": True, "VolumeSize": 500}},
    ]


@on_ec2
def test_boot_lines_that_ec2_would_refuse_are_not_sent(cloud, project):
    cloud.target(f"boot: [true {'x' * 13_000}]")
    cloud.spec("true")

    complaint = "bytes too long for the 16 KB that EC2 takes"
    assert complaint in project.sweepq("plan", "exp.yaml", status=2).stderr
    assert complaint in project.sweepq("doctor", "sky", status=2).stdout
    assert complaint in project.sweepq("run", "exp.yaml", status=1).stderr
    assert "launch" not in cloud.calls

    cloud.target(f"boot: [true {'x' * 12_000}]")
    project.sweepq("run", "exp.yaml")


def test_plan_shows_the_request_and_sends_none(cloud, project):
    cloud.target("max_hosts: 4, spot: true, tags: {team: vision}")
    cloud.spec("true")

    plan = project.sweepq("plan", "exp.yaml", "--json")

    assert list(json.loads(plan.stdout)[0]) == ["trial", "step", "params", "command", "done"]
    assert "rents up to 4 instances" in plan.stderr
    assert "spot" in plan.stderr.lower()
    assert "vision" in plan.stderr
    assert cloud.calls == []
    assert not project.workspace.exists()


@on_gce
def test_every_gce_setting_reaches_a_valid_request_and_no_secret_a_command_line(cloud, project):
    cloud.write_program("curl", f'echo "$@" >> {project.base}/curl.log\nexec /usr/bin/curl "$@"\n')
    cloud.before["wait"] = ["outage"]
    cloud.target(
        "spot: true, accelerator: {type: nvidia-tesla-t4, count: 2}, disk: 100GB, network: lab, "
        "subnet: east, service_account: a@b.example, tags: {team: vision}, max_age: 2h, "
        "metadata: {install-nvidia-driver: 'True'}, user: root"
    )
    cloud.spec("[ $(id -u) = 0 ]")

    project.sweepq("run", "exp.yaml")

    [request] = [instance.request for instance in cloud.rented]
    assert request["scheduling"] == {
        "automaticRestart": False,
        "onHostMaintenance": "TERMINATE",
        "provisioningModel": "SPOT",
        "maxRunDuration": {"seconds": "7500"},
        "instanceTerminationAction": "DELETE",
    }
    assert request["guestAccelerators"] == [
        {
            "acceleratorType": "zones/us-central1-a/acceleratorTypes/nvidia-tesla-t4",
            "acceleratorCount": 2,
        }
    ]
    assert request["disks"][0]["initializeParams"] == {
        "sourceImage": "projects/debian-cloud/global/images/family/debian-12",
        "diskType": "zones/us-central1-a/diskTypes/pd-balanced",
        "diskSizeGb": "100",
    }
    assert request["networkInterfaces"][0]["network"] == "global/networks/lab"
    assert request["networkInterfaces"][0]["subnetwork"] == "regions/us-central1/subnetworks/east"
    assert request["serviceAccounts"][0]["email"] == "a@b.example"
    assert request["labels"]["team"] == "vision"
    assert {"key": "install-nvidia-driver", "value": "True"} in request["metadata"]["items"]
    assert (cloud.shared / "driver_was_awaited").exists()
    command_lines = (project.base / "curl.log").read_text()
    assert "requestId" in command_lines
    assert TOKEN not in command_lines
    assert "PRIVATE KEY" not in command_lines
