"""The manual's commands run, its links lead somewhere, and it leaves nothing out."""

import re
import subprocess
from functools import cache

import pytest

from harness import BINARY, REPOSITORY
from machine import why_no_machines
from manual import PAGES, Page
from manual_reader import Reader, set_up_for
from mock_cloud import MockEc2

# The Slurm of slurm.md has a partition called gpu.
MARKS = {"slurm.md": pytest.mark.slurm(PartitionName="gpu Nodes=ALL State=UP")}


def for_each(pages):
    named = [(page, page.path.name) for page in pages]
    cases = [pytest.param(page, id=name, marks=MARKS.get(name, ())) for page, name in named]
    return pytest.mark.parametrize("page", cases)


@pytest.fixture
def ec2(project, network):
    """No test can reach a real cloud, so commands that rent go to this model of one."""
    if reason := why_no_machines():
        pytest.skip(reason)
    with MockEc2(project) as mock:
        yield mock


# The recipes need their frameworks, and test_recipes.py follows them.
@for_each(page for page in PAGES if page.snippets() and page.path.name != "recipes.md")
def test_a_reader_can_follow_the_page(request, project, page):
    reader = Reader(project, request.getfixturevalue)
    set_up_for(page)(reader)

    for snippet in page.snippets():
        print(snippet.text)
        reader.follow(snippet)


@cache
def help_of(*verb):
    return subprocess.check_output([BINARY, *verb, "--help"], text=True)


def verbs():
    found = re.findall(r"^  (\S+)", help_of().partition("Verbs:")[2].split("\n\n")[0], re.MULTILINE)
    assert {"run", "status", "doctor"} <= set(found)
    return found


def flags_of(verb):
    """Each as the list of its spellings."""
    lines = re.findall(r"^ {2,10}((?:-[\w-]+, *)*-[\w-]+)", help_of(verb), re.MULTILINE)
    return [re.split(", *", line) for line in lines]


def unknown_words(mention):
    _, verb, *words = mention.partition(" -- ")[0].split()
    if verb not in verbs():
        return [verb]
    known = {spelling for flag in flags_of(verb) for spelling in flag}
    return [word for word in words if word.startswith("-") and word not in known]


@for_each(PAGES)
def test_commands_within_sentences_have_real_verbs_and_flags(page):
    mentions = [span for span in page.spans() if re.match(r"sweepq\s+[a-z]", span)]
    # These are not typed: they are what `ps` shows.
    helpers = {"broker", "controller", "supervise", "agent"}

    assert {word for mention in mentions for word in unknown_words(mention)} <= helpers


def test_the_examples_in_the_help_have_real_flags():
    for verb in verbs():
        examples = help_of(verb).partition("Examples:")[2].replace("\\\n", "")
        mentions = re.findall(r"sweepq [^&|>)'\n]+", examples)

        assert any(mention.split()[1] == verb for mention in mentions)
        assert [word for mention in mentions for word in unknown_words(mention)] == []


@for_each(PAGES)
def test_links_lead_somewhere(page):
    def is_broken(path, anchor):
        return not path.exists() or (anchor and anchor not in Page(path).anchors())

    assert [link for link in page.links() if is_broken(*link)] == []


def test_each_page_can_be_reached_from_the_readme():
    reached = [REPOSITORY / "README.md"]
    for path in reached:
        linked = {target.resolve() for target, _ in Page(path).links() if target.suffix == ".md"}
        reached += linked - set(reached)

    assert set(reached) == {page.path for page in PAGES}


def words_of_the_manual():
    return set(re.findall(r"[\w-]+", "\n".join(page.code() for page in PAGES)))


def test_each_verb_has_a_row_in_the_table_of_commands():
    table = Page(REPOSITORY / "docs/commands.md").text.partition("| verb | does |")[2]

    rows = re.findall(r"^\| `([\w-]+)", table.split("\n\n")[0], re.MULTILINE)

    assert sorted(rows) == sorted(verbs())


def test_each_flag_is_in_the_manual():
    assert ["--force"] in flags_of("run")
    words = words_of_the_manual()

    assert [flag for verb in verbs() for flag in flags_of(verb) if words.isdisjoint(flag)] == []


def keys_in(schema):
    if isinstance(schema, list):
        return set().union(*map(keys_in, schema))
    if isinstance(schema, dict):
        return set(schema.get("properties", ())) | keys_in(list(schema.values()))
    return set()


def test_each_key_is_in_the_manual(project):
    keys = keys_in([project.json("schema"), project.json("schema", "--config")])

    assert {"command", "max_hosts"} < keys
    assert keys - words_of_the_manual() == set()


def test_each_example_is_used_by_a_test():
    used = set()
    for file in REPOSITORY.glob("tests/e2e/test_*.py"):
        copied = r'(?:REPOSITORY / f?"examples/|copy_example\(")(\w+)'
        used.update(re.findall(copied, file.read_text()))

    assert {folder.name for folder in (REPOSITORY / "examples").iterdir()} <= used
