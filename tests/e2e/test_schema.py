"""The JSON Schema for editors, against the parser."""

import json
import re

import jsonschema
import pytest
import yaml

from harness import REPOSITORY

NONSENSE = "zzzzzzzzzzzz"

# What a map needs before the parser will look at its other keys, by the key that it lies under.
NEEDED = {
    "prune": {"method": "asha"},
    "policy": {"name": "max_min_fairness_water_filling"},
    "container": {"image": "i"},
    "ssh": {"hosts": ["box"]},
    "ec2": {"instance_type": "t", "image": "ami-1"},
    "gce": {"project": "p", "zone": "z-1-a", "instance_type": "t", "image": "i"},
    "for_each": {"glob": "*"},
    "slurm": {"via": "login"},
}
EXPERIMENT = {"command": "true", "maximize": "score"}


def places_in(schema, definitions, wrap, key=None):
    """Yields each closed map and enum, with a function that puts a value there in a whole file."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        # A parameter's keys depend on its kind, and steps are experiments again.
        if name not in ("params", "experiment"):
            yield from places_in(definitions[name], definitions, wrap, key)
        return
    if "enum" in schema:
        yield set(schema["enum"]), wrap(NONSENSE)
    for choice in schema.get("anyOf", []) + schema.get("oneOf", []):
        yield from places_in(choice, definitions, wrap, key)
    if "items" in schema:
        yield from places_in(schema["items"], definitions, lambda item: wrap([item]))
    if isinstance(member := schema.get("additionalProperties"), dict):
        for choice in definitions["target"]["anyOf"] if key == "targets" else [member]:
            kind = choice.get("properties", {}).get("type", {}).get("const", "a")
            yield from places_in(choice, definitions, lambda v, k=kind: wrap({k: v}), kind)
    if properties := schema.get("properties"):
        base = {
            name: properties[name].get("const", "s3://a/b") for name in schema.get("required", [])
        }
        base |= NEEDED.get(key, {})
        yield set(properties), wrap(base | {NONSENSE: 1})
        for name, inner in properties.items():
            yield from places_in(inner, definitions, lambda v, n=name: wrap(base | {n: v}), name)


def offered_by(refusal):
    offer = re.search("use one of: (.*)", refusal)
    return set(offer[1].split(", ")) if offer else refusal


@pytest.fixture
def definitions(project):
    return project.json("schema")["definitions"]


def test_an_experiments_maps_and_words_are_the_parsers(project, definitions):
    places = list(places_in(definitions["experiment"], definitions, EXPERIMENT.__or__))
    assert len(places) > 25
    for expected, document in places:
        project.write("exp.yaml", json.dumps(document))
        assert offered_by(project.sweepq("plan", "exp.yaml", status=2).stderr) == expected, document


def test_a_configs_maps_and_words_are_the_parsers(project, definitions):
    places = list(places_in(definitions["config"], definitions, lambda config: config))
    assert len(places) > 25
    for expected, document in places:
        project.write("sweepq.yaml", json.dumps(document))
        target = next(iter(document.get("targets", ["local"])))
        refusal = project.sweepq("plan", "--target", target, "--", "true", status=None).stderr
        assert offered_by(refusal) == expected, document


def test_the_kinds_of_parameter_are_the_parsers(project, definitions):
    def keys_beside(parameter):
        project.write("exp.yaml", json.dumps(EXPERIMENT | {"params": {"x": parameter}}))
        return offered_by(project.sweepq("plan", "exp.yaml", status=2).stderr)

    kinds = keys_beside({NONSENSE: 1})
    keys = set().union(*(keys_beside({kind: [1, 2], NONSENSE: 1}) for kind in kinds))

    assert keys == set(definitions["params"]["additionalProperties"]["properties"])


def our_documents():
    """The examples, and the manual's YAML that is an experiment or a config."""
    texts = [file.read_text() for file in REPOSITORY.glob("examples/**/*.yaml")]
    for page in [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md")]:
        texts += re.findall(r"^```yaml\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    for text in texts:
        if re.search(r"^(command|template|steps|targets|policy):", text, re.MULTILINE):
            yield yaml.safe_load(text)


def test_the_examples_and_the_manual_are_valid(project):
    schemas = [project.json("schema"), project.json("schema", "--config")]
    documents = [document for document in our_documents() if "sbatch_script" not in document]
    assert len(documents) > 15
    for document in documents:
        jsonschema.validate(document, schemas[bool({"targets", "policy"} & set(document))])


@pytest.mark.parametrize(
    "document",
    [{"comand": "x"}, {"retries": "many"}, {"steps": {"a": {"search": {"method": "best"}}}}],
)
def test_mistakes_are_invalid(project, document):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, project.json("schema"))


def test_the_schema_and_the_parser_agree_on_short_forms_and_empty_keys(project):
    validator = jsonschema.Draft7Validator(project.json("schema"))
    good = ["search: grid", "prune: asha", "stand_ins: wandb", "notify: false", "max_parallel: 1"]
    empty = [f"{key}:" for key in ("params", "resources", "search", "stage", "notify", "env")]
    bad = ["search: tpee", "prune: ashaa", "stand_ins: wand", "stage: {frm: a, to: b}"]
    bad += ["notify: true", "max_parallel: 0", "max_failures: 0"]
    for line in [*good, *empty, "timeout: null", *bad]:
        text = f"command: echo\nmaximize: score\n{line}\n"
        project.write("exp.yaml", text)
        project.sweepq("plan", "exp.yaml", status=2 if line in bad else 0)
        assert validator.is_valid(yaml.safe_load(text)) == (line not in bad), line
