"""How jaynes files are read. Nothing is launched here: test_jaynes_runs.py does that."""

import datetime
import re
import subprocess
import textwrap

import pytest
import yaml

from harness import REPOSITORY

SAMPLES = REPOSITORY.parent / "shared/data/formats/jaynes"
SSH = "{type: ssh, ip: box.invalid}"
EC2 = "type: ec2, image_id: ami-1, instance_type: g5.xlarge"
SECRET = "made-up-9c41e7"


@pytest.fixture(autouse=True)
def _nothing_is_contacted(project):
    for program in ("ssh", "rsync", "aws", "gcloud", "curl", "docker"):
        project.write(
            project.bin / program, f"#!/bin/sh\ntouch {project.base}/called\nexit 1\n", True
        )
    yield
    assert not (project.base / "called").exists()


def write_mode(project, runner="!runners.Simple {}", launch=SSH, mounts="[]"):
    project.write(
        ".jaynes.yml",
        f"modes:\n  lab:\n    mounts: {mounts}\n    runner: {runner}\n    launch: {launch}\n",
    )


def convert(project, name="lab", file=".jaynes.yml", **options):
    """The target, with every scalar as text, and what was said about it."""
    done = project.sweepq("convert", file, "--target", name, **options)
    return yaml.load(done.stdout, yaml.BaseLoader)["targets"][name], done.stderr


def after_setup(project, target, line, **variables):
    """What bash prints for `line` after the target's setup."""
    script = "\n".join([*target["setup"], line])
    environment = {"PATH": project.env["PATH"], **variables}
    return subprocess.check_output(["bash", "-c", script], env=environment, text=True)


def refusal(project, *flags, verb="plan", **options):
    return project.sweepq(verb, "--target", "lab", *flags, "--", "true", status=2, **options).stderr


def test_a_mode_is_laid_over_the_top_level_and_inherits_nothing_from_run(project):
    project.write(
        ".jaynes.yml",
        textwrap.dedent("""\
        version: 0
        fragments:
          - &box {ip: box.invalid, username: me, port: 2222}
          - &docker !runners.Docker {image: old, ipc: host, shm_size: 2g, privileged: yes}
        runner: !runners.Simple {envs: A=top}
        modes:
          plain:
            launch: !ENV {<<: *box, type: SSH, options: "-o 'ProxyJump gate' -4", pem: keys/id}
          boxed:
            runner: !runners.Docker {<<: *docker, image: new, net: none, read_only: false}
            launch: {type: ssh, ip: other.invalid}
        run:
          runner: !runners.Tmux {envs: A=run, name: session}
          launch: {<<: *box, type: ssh}
        """),
    )
    targets = yaml.safe_load(project.sweepq("convert", ".jaynes.yml").stdout)["targets"]

    assert list(targets) == ["plain", "boxed", "jaynes"]
    assert targets["plain"] == {
        "type": "ssh",
        "hosts": ["me@box.invalid"],
        "ssh_options": ["-p", 2222, "-i", f"{project.root}/keys/id", "-o", "ProxyJump gate", -4],
        "env": {"A": "top"},
    }
    assert targets["boxed"] == {
        "type": "ssh",
        "hosts": ["ubuntu@other.invalid"],
        "container": {
            "image": "new",
            "engine": "docker",
            "ipc": "host",
            "options": ["--shm-size=2g", "--privileged", "--net=none"],
        },
    }
    assert targets["jaynes"]["env"] == {"A": "run"}


def test_slurm_is_reached_through_the_launchs_host(project):
    write_mode(
        project,
        "!runners.Slurm {partition: gpu, time_limit: 12:00:00, n_gpu: 'volta:2', name: fit,"
        " mem_per_cpu: 4G, args: [exclusive, qos long], n_seq_jobs: 3, interactive: false}",
    )
    target, said = convert(project)
    assert target == {
        "type": "slurm",
        "via": "ubuntu@box.invalid",
        "partition": "gpu",
        "resources": {"cpus": "4", "gpus": "2", "gpu_types": ["volta"]},
        "options": [
            "--time=12:00:00",
            "--job-name=fit",
            "--exclusive",
            "--qos=long",
            "--mem-per-cpu=4G",
        ],
    }
    assert "submitted again until it is done" in said
    assert "warning" not in said


def test_ec2_settings_and_terminate_after(project):
    write_mode(
        project,
        launch=f"{{{EC2}, region: us-west-2, availability_zone: us-west-2a, spot_price: 0.6,"
        " key_name: k, security_group: sg, iam_instance_profile_arn: 'arn:aws:iam::1:p', name: fit,"
        " tags: {cost_centre: 7}, terminate_after: true, delay: 30, max_hosts: 3,"
        " setup: apt update,"
        " block_device_mappings: [{DeviceName: /dev/sda1, Ebs: {VolumeSize: 80}}]}",
    )
    target, said = convert(project)
    assert "apt update" in target.pop("boot")[0]
    assert target == {
        "type": "ec2",
        "region": "us-west-2",
        "zone": "us-west-2a",
        "instance_type": "g5.xlarge",
        "image": "ami-1",
        "spot": "true",
        "max_price": "0.6",
        "key_name": "k",
        "security_groups": ["sg"],
        "instance_profile": "arn:aws:iam::1:p",
        "disk": "80GB",
        "tags": {"CostCentre": "7", "Name": "fit"},
        "idle": "30",
        "max_hosts": "3",
    }
    assert said == ""


def test_gce_settings_have_jayness_defaults(project):
    write_mode(
        project,
        launch="{type: GCE, project_id: p, zone: z-a, instance_type: n1-standard-8,"
        " preemptible: on, accelerator_type: nvidia-tesla-t4, accelerator_count: 2,"
        " tags: {install-nvidia-driver: true}}",
    )
    target, said = convert(project)
    assert target == {
        "type": "gce",
        "project": "p",
        "zone": "z-a",
        "instance_type": "n1-standard-8",
        "image_project": "deeplearning-platform-release",
        "image_family": "pytorch-latest-gpu",
        "accelerator": {"type": "nvidia-tesla-t4", "count": "2"},
        "resources": {"gpus": "2"},
        "preemptible": "true",
        "disk": "60GB",
        "metadata": {"install-nvidia-driver": "True"},
    }
    assert "even without 'terminate_after', an instance is ended" in said


def test_the_older_dialect(project):
    project.write(
        "jaynes.yml",
        textwrap.dedent(f"""\
        run:
          mounts:
            - !mounts.S3Code {{s3_prefix: "s3://b", local_path: lib, pypath: true}}
          runner: !runners.Docker
            image: "img:{{NOW:%Y}}"
            use_gpu: true
            launch_directory: "{{mounts[0].container_path}}"
            envs: WHO={{env[USER]}} FROM={{CWD}}
            pypath: "{{PYPATHS.host}}"
          host: {{envs: LANG=C, terminate_after: true}}
          launch: {{{EC2}}}
        """),
    )
    target, _ = convert(project, "jaynes", "jaynes.yml", env={"USER": "ada"})
    assert int(target["container"]["image"][4:]) >= datetime.date.today().year - 1
    assert "export LANG=C" in target["container"]["setup"][0]
    assert (target["idle"], target["resources"]) == ("0", {"gpus": "1"})
    assert target["env"] == {"WHO": "ada", "FROM": str(project.root)}
    assert after_setup(project, target, "echo $PWD $PYTHONPATH", JAYNES_MOUNT_0="/") == "/ /\n"


def test_mounts_become_ours(project):
    for name in ("keys/wanted.json", "keys/private", "skip.txt"):
        project.write(name, "*.ckpt\n")
    write_mode(
        project,
        "!runners.Docker {image: img, gpus: '\"device=1,3\"'}",
        mounts="""
      - !mounts.SSHCode {local_path: ., excludes: "--exclude='./a b' --exclude c",
                         exclude_from: skip.txt}
      - !mounts.GSCode {local_path: $PWD/keys, container_path: $HOME/k,
                        file_mask: '*.json', excludes: ' '}
      - !mounts.Host {host_path: /data, container_path: /mnt}
      - !mounts.S3Output {container_path: /out, prefix: 's3://b/{now:%%}', interval: 5}""",
    )
    target, said = convert(project, env={"PWD": str(project.root)})
    ignored = ["./a b", "c", "*.ckpt"]
    assert target["snapshot"] == {"ignore": ignored}
    assert target["mounts"] == [
        {"code": str(project.root), "ignore": ignored, "variable": "JAYNES_MOUNT_0"},
        {
            "code": f"{project.root}/keys",
            "to": "~/k",
            "ignore": ["./private"],
            "variable": "JAYNES_MOUNT_1",
        },
        {"host": "/data", "to": "/mnt"},
        {
            "output": "{trial_dir}/JAYNES_MOUNT_3",
            "to": "/out",
            "bucket": "s3://b/%",
            "every": "5",
            "variable": "JAYNES_MOUNT_3",
        },
    ]
    assert (target["gpus"], target["resources"]) == (["1", "3"], {"gpus": "2"})
    assert said == ""


def test_strings_are_formatted_once_and_with_one_time(project):
    write_mode(
        project,
        """!runners.Simple
      envs: A={now:%H%M%S.%f} B={run.now:%H%M%S.%f} C='{{now}} x' D={now.month:03d} E="$(echo a b)"
      startup: F={uuid}; G=${{HOME}}; H={mounts[0].host_path}""",
        mounts="[!mounts.Host {host_path: '$HOME/{env.PLACE}'}]",
    )
    target, _ = convert(project, env={"PLACE": "here"})
    assert re.fullmatch(r"\d{6}\.\d{6}", target["env"]["A"])
    assert target["env"]["B"] == target["env"]["A"]
    assert target["env"]["C"] == "{{now}} x"  # Which is how our files spell `{now} x`.
    assert re.fullmatch(r"0[01]\d", target["env"]["D"])
    printed = after_setup(
        project, target, 'echo "$E,$F,$G,$H"', SWEEPQ_TRIAL="3fa2", HOME="/h", PLACE="there"
    )
    assert printed == "a b,3fa2,/h,/h/there\n"
    assert target["forward_env"] == ["PLACE"]


def test_a_secret_stays_one_literal_word_in_any_quotes(project):
    write_mode(
        project,
        """!runners.Simple
      envs: A={secret.T} B='x {secret.T}' C="x {secret.T}"
      startup: |
        D=$(cat <<END
        {secret.T}
        END
        )""",
    )
    value = "a 'b' \"c\" $(d) *"
    line = 'printf "%s\\n" "$A" "$B" "$C" "$D"'
    printed = after_setup(project, convert(project)[0], line, SWEEPQ_SECRET_T=value)
    assert printed.splitlines() == [value, f"x {value}", f"x {value}", value]


def test_secrets_are_named_and_never_printed(project):
    project.write(".secret.yml", "".join(f"{name}: {SECRET}{name.lower()}\n" for name in "ABCDE"))
    write_mode(
        project,
        "!runners.Docker {image: '{secret.A}/img', envs: 'T={secret.B} U={env.TOKEN}'}",
        "{type: ssh, ip: '{secret.C}', pem: '{secret.D}', password: '{secret.E}'}",
    )
    env = {"TOKEN": SECRET, "SWEEPQ_SECRET_A": SECRET}
    target, _ = convert(project, env=env)
    assert target["hosts"] == ["ubuntu@${SWEEPQ_SECRET_C}"]
    assert target["forward_env"] == ["SWEEPQ_SECRET_A", "SWEEPQ_SECRET_B", "TOKEN"]
    for words in (["convert", ".jaynes.yml"], ["plan", "--target", "lab", "--", "true"]):
        done = project.sweepq(*words, env=env)
        assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("secrets", "message"),
    [
        ("OTHER: 1", ".jaynes.yml:5: there is no secret 'AMI'; add it to .secret.yml"),
        (f"AMI: *{SECRET}", ".secret.yml:1: the secrets cannot be read"),
        (SECRET, ".secret.yml:1: the secrets cannot be read"),
        (f"AMI: {SECRET} x", "with its secrets filled in, this is no good as 'image'"),
    ],
)
def test_a_bad_secret_is_not_quoted(project, secrets, message):
    project.write(".secret.yml", secrets)
    write_mode(project, launch="{type: ec2, instance_type: t3.nano, image_id: '{secret.AMI}'}")
    said = refusal(project)
    assert message in said
    assert SECRET not in said
    project.sweepq("run", "--", "true")


def test_only_the_chosen_mode_is_resolved(project):
    project.write(
        ".jaynes.yml",
        textwrap.dedent(f"""\
        modes:
          lab: {{runner: !runners.Simple {{}}, launch: {SSH}}}
          secretless: {{runner: !runners.Simple {{envs: '{{secret.A}} {{no}}'}}, launch: {SSH}}}
          odd: {{runner: !runners.Unknown x, launch: 1, launch: 2}}
        """),
    )
    project.write("deep/down/keep", "")
    assert (
        len(project.json("plan", "--target", "lab", "--", "true", cwd=project.root / "deep/down"))
        == 1
    )
    said = project.sweepq("plan", "--target", "labb", "--", "true", status=2).stderr
    assert "unknown target 'labb'; did you mean 'lab'?" in said

    converted = project.sweepq("convert", ".jaynes.yml")
    assert list(yaml.safe_load(converted.stdout)["targets"]) == ["lab"]
    assert "the target 'odd' is left out" in converted.stderr


def test_our_own_targets_win_and_do_not_mind_a_broken_file(project):
    project.write(".jaynes.yml", "modes: {lab: [\n")
    project.sweepq("run", "--", "true")
    assert ".jaynes.yml:2: bad YAML" in refusal(project)
    project.write("sweepq.yaml", "targets: {lab: {type: ssh, hosts: [ours.invalid]}}")
    project.sweepq("plan", "--target", "lab", "--", "true")


def test_the_nearest_file_is_the_one(project):
    write_mode(project)
    project.write("sub/jaynes.yml", f"modes: {{near: {{runner: !runners.Simple , launch: {SSH}}}}}")
    project.sweepq("plan", "--target", "near", "--", "true", cwd=project.root / "sub")
    assert "unknown target 'lab'" in refusal(project, cwd=project.root / "sub")


@pytest.mark.parametrize(
    ("mode", "message"),
    [
        ({"launch": "{type: Kube}"}, ":5: sweepq has no launcher like 'kube'"),
        ({"launch": "{type: manager, host: x}"}, ":5: sweepq has no launcher like 'manager'"),
        ({"launch": "{type: shh}"}, "unknown launcher 'shh'; did you mean 'ssh'?"),
        ({"launch": "{type: ssh}"}, "'ip' is missing"),
        ({"launch": "{type: ssh, ip: <your ip>}"}, ":5: this must be a host as ssh takes it"),
        ({"launch": "{type: ssh, ip: a, terminate_after: true}"}, "'terminate_after' is for ec2"),
        ({"launch": "{type: ssh, ip: a, password: x}"}, "nothing like 'password'; it logs in with"),
        ({"launch": "{type: ssh, ip: a, sudo: true}"}, "nothing like 'sudo'"),
        ({"launch": f"{{{EC2}, dry: true}}"}, "nothing like 'dry'"),
        ({"launch": f"{{{EC2}, setup: 'login {{secret.A}}'}}"}, "a boot script cannot hold a"),
        ({"launch": f"{{{EC2}}}", "runner": "!runners.Slurm {}"}, "has no Slurm to submit to"),
        ({"runner": "!runners.Container {image: a}"}, ":4: sweepq has no Kubernetes"),
        ({"runner": "!runners.Slurn {}"}, "did you mean '!runners.Slurm'?"),
        ({"runner": "{image: a}"}, "this runner has no tag"),
        ({"runner": "!runners.Simple {post_script: x}"}, "nothing like 'post_script'"),
        ({"runner": "!runners.Simple {shell: singularity exec}"}, "not in 'singularity exec'"),
        ({"runner": "!runners.Simple {envs: A=1 B}"}, "'envs' holds 'B'"),
        ({"runner": "!runners.Simple {envs: A=\"1}"}, 'a closing " is missing'),
        ({"runner": "!runners.Simple {setup: 'echo ${HOME}'}"}, "unknown name '{HOME}'"),
        ({"runner": "!runners.Simple {setup: '{env.UNSET_X}'}"}, "the variable UNSET_X is not set"),
        ({"runner": "!runners.Simple {pypath: '{mounts[0].host_path}'}"}, "has no mount 0"),
        ({"runner": "!runners.Docker {image: a, docker_cmd: sudo docker}"}, "with 'sudo docker'"),
        ({"runner": "!runners.Docker {image: a, env: 'A={secret.A}'}"}, "move it to `envs`"),
        ({"runner": "!runners.Slurm {output: x}"}, "--output cannot be set"),
        ({"mounts": "[!mounts.SSHCode {local_path: ., excludes: -h}]"}, "nothing like tar's '-h'"),
        ({"mounts": "[!mounts.SSHCode {local_path: ., owner: me}]"}, "would be an option of tar"),
        ({"mounts": "[!mounts.SSHCode {local_path: '{secret.A}'}]"}, "cannot hold a secret"),
    ],
)  # fmt: skip
def test_what_cannot_be_honoured_is_refused_by_name(project, mode, message):
    write_mode(project, **mode)
    assert message in refusal(project, verb="run")
    assert not project.workspace.exists()


def test_keys_without_effect_are_named(project):
    write_mode(
        project,
        "!runners.Simple {startpu: x, detach: true, entry_script: uv run python -m jaynes.entry}",
        "{type: ssh, ip: box.invalid, block: true, usrname: me}",
    )
    said = project.sweepq("plan", "--target", "lab", "--", "true").stderr
    assert "'startpu' has no effect here, or in jaynes; did you mean 'startup'?" in said
    assert "did you mean 'username'?" in said
    assert "so it does without block, detach" in said
    assert "'entry_script' starts only functions" in said


def test_a_jaynes_file_is_no_experiment(project):
    write_mode(project)
    assert (
        "holds targets, not an experiment" in project.sweepq("run", ".jaynes.yml", status=2).stderr
    )
    said = project.sweepq("convert", ".jaynes.yml", "--gpus", "1", status=2).stderr
    assert "no flag but --target" in said


def test_a_converted_file_gives_the_same_commands(project):
    project.write(".secret.yml", "T: abc\nHOST: box.invalid\n")
    write_mode(
        project,
        "!runners.Simple {startup: \"awk '{{x}}' f\", envs: 'A={secret.T} B=1'}",
        "{type: ssh, ip: '{secret.HOST}'}",
        "[!mounts.SSHCode {local_path: .}]",
    )
    plan = ["plan", "--target", "lab", "--", "echo"]
    before = project.sweepq(*plan).stdout
    project.write("sweepq.yaml", project.sweepq("convert", ".jaynes.yml").stdout)
    (project.root / ".jaynes.yml").unlink()
    assert project.sweepq(*plan).stdout == before


def test_a_step_overrides_its_targets_resources(project):
    project.write("sweepq.yaml", "targets: {local: {cpus: 2, resources: {cpus: 3}}}")
    assert "3 CPUs" in project.sweepq("run", "--", "true", status=2).stderr
    project.sweepq("run", project.write("s.yaml", "{command: 'true', resources: {cpus: 1}}"))


@pytest.mark.skipif(not SAMPLES.exists(), reason="the shared samples are absent")
@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("model-free-many-modes", 12),
        ("eipo-ssh-simple", 2),
        ("readme-modes", 1),
        ("readme-ssh-docker", 1),
    ],
)
def test_real_files_are_converted(project, name, count):
    text = (SAMPLES / f"{name}.jaynes.yml").read_text().replace("<your ip address>", "box.invalid")
    project.write(".jaynes.yml", text)
    env = {"USER": "me", "JYNS_USERNAME": "me", "JYNS_DIR": "/d", "JYNS_PASSWORD": SECRET}
    done = project.sweepq("convert", ".jaynes.yml", env=env)

    assert len(yaml.safe_load(done.stdout)["targets"]) == count
    assert SECRET not in done.stdout + done.stderr
    warnings = [line for line in done.stderr.splitlines() if line.startswith("warning")]
    assert [line for line in warnings if not re.search("'(password|entry_script)'", line)] == []


@pytest.mark.skipif(not SAMPLES.exists(), reason="the shared samples are absent")
def test_a_real_kubernetes_file_is_refused_by_name(project):
    said = project.sweepq("convert", SAMPLES / "lensing-kube.jaynes.yml", status=2).stderr
    assert "sweepq has no launcher like 'kube'" in said
