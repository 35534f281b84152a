"""What sweepq keeps back from a jaynes file: its secrets, and what it cannot honour."""

import pytest

from jaynes_files import EC2, SECRET, after_setup, convert, refusal, write_mode

pytestmark = pytest.mark.usefixtures("nothing_is_contacted")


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
