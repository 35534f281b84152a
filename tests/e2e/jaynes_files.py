"""Writes a jaynes mode, and shows what sweepq makes of it."""

import subprocess

import yaml

SSH = "{type: ssh, ip: box.invalid}"
EC2 = "type: ec2, image_id: ami-1, instance_type: g5.xlarge"
SECRET = "made-up-9c41e7"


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
