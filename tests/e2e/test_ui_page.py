"""The dashboard and the report, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from browser import chromium, find_chromium
from dashboard import (
    HOSTILE,
    Ui,
    run_diverged,
    run_grid,
    run_hostile,
    run_models,
    run_pipeline,
    simulate,
    simulate_study,
)
from fake_gpus import FakeGpus
from harness import wait_until
from mock_cloud import on_ec2
from populations import population_spec

pytestmark = pytest.mark.xdist_group("browser")  # So that one browser serves them all.
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not find_chromium():
        pytest.skip("Chromium is not installed")
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    """Fails the test if the page throws, breaks its security policy or asks another host."""
    page = browser.new_page(viewport={"width": 1440, "height": 1000})
    page.set_default_timeout(60_000)
    faults = []
    own = ("http://127.0.0.1:", "file:", "data:")
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    yield page
    page.close()
    assert faults == []


@pytest.fixture(params=["ui", "report"])
def show(request, project, page):
    """Opens the live page, or a report of the same."""

    def open_page(*paths):
        if request.param == "ui":
            page.goto(Ui(project, *paths).url)
        else:
            project.sweepq("report", *(paths or ["--logs"]))
            page.goto((project.root / "report.html").as_uri())

    return open_page


def panel(page, title):
    return page.get_by_role("region", name=title, exact=True)


def column(page, place):
    return page.locator(f".trials tbody td:nth-child({place})")


def open_experiment(page, name):
    page.get_by_role("navigation", name="Experiments").get_by_role("link", name=name).click()


def filter_by(page, condition):
    page.get_by_label("Filter").fill(condition)
    page.keyboard.press("Enter")


def test_the_table_sorts_and_filters(project, page, show):
    best = run_grid(project)[0]["trial"]
    show()
    expect(page.locator(".card")).to_contain_text("11 succeeded")
    expect(page.locator(".card")).to_contain_text("Best score 46 with a=4 b=3")
    open_experiment(page, "grid")
    scores = column(page, 4)
    expect(scores.first).to_have_text("46")
    page.get_by_role("button", name="score").click()
    page.get_by_role("button", name="score").click()
    expect(scores.first).to_have_text("14")

    filter_by(page, "a >= 3 and b != 2")
    expect(scores).to_have_text(["34", "36", "44", "46"])
    filter_by(page, "state=failed or a=1 and time < 5m and b > 2")
    expect(scores).to_have_text(["16", "44"])
    filter_by(page, f"trial={best[:8]}")
    expect(scores).to_have_text(["46"])
    filter_by(page, "state=faild")
    expect(page.get_by_role("alert")).to_contain_text("no state is called 'faild'")
    filter_by(page, "scroe > 1")
    expect(page.get_by_role("alert")).to_contain_text("no metric or parameter is called 'scroe'")
    filter_by(page, "a=9")
    expect(page.get_by_text("No trial matches the filter.")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)


MIXED = """
name: mixed
command: "echo val/acc: {acc} loss: {loss}; : {args}; [ {n} != 4 ]"
rows: rows.csv
metrics: [loss, max(val/acc), mean(loss, 2)]
maximize: val/acc
"""
ROWS = """n,opt,lr,use_bn,batch-size,note,momentum,acc,loss
1,adam,0.1,true,32,salt and pepper,,0.9,0.5
2,adam,1e-3,False,64,it's,,0.8,nan
3,sgd,0.1,True,64,"a,b",0.9,0.7,0.8
4,sgd,0.01,false,128,x=y,0,0.6,2
"""
# Each with the `n` of the trials that it keeps, or None if it must be refused.
FILTERS = {
    "max(val/acc) > 0.75": "12",
    "max(val/acc) * 2 > max(n, 1.7) or mean(loss,2) = 2": "14",
    "opt='adam'": "12",
    'opt = "adam"': "12",
    "opt == adam": "12",
    "opt <> 'adam'": "34",
    "opt='adam','sgd' AND n>1": "234",
    "n=1 AND lr<2": "1",
    "opt=adam && lr<0.01": "2",
    "n=1 OR n=4": "14",
    "n=1||n=2 & use_bn": "1",
    "(n=1 or n=3)and(opt=sgd)": "3",
    "use_bn": "13",
    "use_bn=true": "13",
    "use_bn == False": "24",
    "use_bn=0": "24",
    "not use_bn": "24",
    "!use_bn && opt=sgd": "4",
    "NOT (opt=adam or lr=0.01)": "3",
    "not opt=adam and n<4": "3",
    "`batch-size` >= 64": "234",
    "batch-size=32,128": "14",
    "`val/acc` * 100 > 75": "12",
    "val/acc > loss or n=0": None,
    "`val/acc` > loss": "1",
    "lr=0.001": "2",
    "0.001 < lr <= 0.1": "134",
    "opt in ['sgd', 'rms'] and n not in (3, 5)": "4",
    "'dam' in opt": "12",
    "abs(n - 3) ** 2 % 3 == 1 and -n // 3 == -1": "12",
    "n == 1 if opt == 'adam' and use_bn else n > 3": "14",
    "momentum": "3",
    "momentum != 0": "3",
    "(momentum or 0.5) < 0.6": "124",
    "loss=nan": "2",
    "loss < 1": "13",
    "note=salt and pepper and n=1": "1",
    "note='salt and pepper' or note=it's": "12",
    "note=a,b": "3",
    "note=x=y": "4",
    "note=x and use_bn": "",
    "state != failed and time < 1h30m and exit_code=0": "123",
    "opt=rms": "",
    "opt=adam or sgd": None,
    "opt='adam' or 'sgd'": None,
    "opt=adam lr=0.1": None,
    "opt=adam; n=1": None,
    "opt=adam and use_bnn": None,
    "opt=ad*": None,
    "opt='adam": None,
    "opt < 5": None,
    "n=1, lr=0.1": None,
    "n=>1": None,
    "n=1 and": None,
    "n=1 &&": None,
    "use_bn=yes": None,
    "state != faild": None,
    "n / 0 > 1": None,
}


@pytest.mark.parametrize("door", ["results", "ui", "report"])
def test_a_filter_means_the_same_everywhere(project, page, door):
    project.write("rows.csv", ROWS)
    project.write("mixed.yaml", MIXED)
    project.sweepq("run", "mixed.yaml", status=1)
    if door == "results":
        for condition, kept in FILTERS.items():
            done = project.sweepq("results", "--json", f"--where={condition}", status=None)
            rows = json.loads(done.stdout or "[]")
            found = "".join(str(row["params"]["n"]) for row in rows)
            assert (done.returncode, found) == (2 if kept is None else 0, kept or ""), condition
        return
    project.sweepq("report")
    url = Ui(project).url if door == "ui" else (project.root / "report.html").as_uri()
    page.goto(url + "#experiment=mixed")
    for condition, kept in FILTERS.items():
        # So that what the last filter left cannot pass for this one's answer.
        filter_by(page, "n > 0")
        expect(column(page, 5)).to_have_count(4)
        expect(page.get_by_role("alert")).to_have_count(0)
        filter_by(page, condition)
        if kept is None:
            expect(page.get_by_role("alert"), condition).to_be_visible()
        else:
            expect(column(page, 5), condition).to_have_text(list(kept))


def test_a_parameter_with_no_effect_is_named_and_a_failure_sorts_last(project, page, show):
    command = "echo score: 0.{a}1; : {b}; [ {a} != 3 ]"
    flags = ["--name", "ties", "-p", "a=1..3", "-p", "b=1,2", "--maximize", "score"]
    project.sweepq("run", *flags, "--", command, status=1)
    show()
    open_experiment(page, "ties")
    expect(page.get_by_text("values of 'b' give exactly the same results")).to_be_visible()
    page.get_by_role("button", name="score").click()
    expect(page.locator("th.objective")).to_have_attribute("aria-sort", "descending")
    expect(column(page, 4)).to_have_text(["0.21", "0.21", "0.11", "0.11", "0.31", "0.31"])


def test_every_view_of_a_sweep_is_drawn(project, page, show):
    FakeGpus(project, 2)
    best = run_grid(project)[0]["trial"]
    show()
    open_experiment(page, "grid")
    expect(page.get_by_role("img", name="score against step, 12 lines")).to_be_visible()
    expect(panel(page, "Learning curves").locator("canvas")).to_be_visible()

    page.get_by_role("link", name="Parameters").click()
    expect(page.locator(".coordinates path")).to_have_count(11)
    grip = page.locator(".axis .grip").first.bounding_box()
    page.mouse.move(grip["x"] + 5, grip["y"] + 25)
    page.mouse.down()
    page.mouse.move(grip["x"] + 5, grip["y"] + 60)
    page.mouse.up()
    expect(page.locator(".coordinates path:not(.unbrushed)")).to_have_count(2)  # Those with a=4.
    expect(page.get_by_text("2 of 11 lines picked")).to_be_visible()
    expect(panel(page, "Parameter importance").get_by_role("rowheader")).to_have_text(["a", "b"])
    expect(panel(page, "Best so far")).to_contain_text(f"The highest is 46, of {best[:8]}")

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".track .name")).to_contain_text(["GPU 0", "GPU 1", "CPUs"])
    expect(page.locator(".bar")).to_have_count(12)
    expect(page.locator(".gap")).to_have_count(2)
    page.locator(".bar.failed").dispatch_event("click")
    trial = page.get_by_role("complementary", name="Trial")
    expect(trial.locator(".why")).to_have_text("failed exit code 1")
    expect(trial.locator(".attempts tr")).to_have_count(1)
    expect(trial.get_by_label("Output")).to_contain_text("step: 3 score: 44")
    expect(panel(page, "Curve")).to_contain_text("3 points")


def test_the_best_is_a_mean_over_seeds_and_never_a_failure(project, page, show):
    lucky = "echo acc=$(( {a} == 1 ? 10 + 80 * {seed} : 45 ))"
    flags = ["-p", "a=1,2", "--maximize", "acc"]
    project.sweepq("run", "--name", "sd", *flags, "--seeds", 2, "--", "bash", "-c", lucky)
    project.sweepq(
        "run", "--name", "af", *flags, "--", "bash", "-c", "echo acc={a}; false", status=1
    )
    show()
    expect(page.locator(".card").last).to_contain_text("Best acc: mean 50 over 2 seeds with a=1")
    expect(page.locator(".card").first).not_to_contain_text("Best")
    open_experiment(page, "sd")
    expect(panel(page, "Trials")).to_contain_text("ranked by the mean acc over seeds")
    page.get_by_role("link", name="Parameters").click()
    expect(panel(page, "Best so far")).to_contain_text("the mean 50 over 2 seeds")


def test_the_front_is_marked_and_drawn_and_the_best_is_set_against_its_cost(project, page, show):
    large = run_models(project).stdout.splitlines()[1].split()[0]
    show()
    open_experiment(page, "models")
    expect(page.locator(".pareto-true")).to_have_count(3)
    expect(page.locator(".feasible-false")).to_have_count(1)
    for condition, models in {
        "pareto and ms < 4": ["base", "tiny"],
        "feasible=false": ["huge"],
    }.items():
        filter_by(page, condition)
        expect(page.locator("td.param")).to_have_text(models)
    filter_by(page, "")
    page.get_by_role("link", name="Parameters").click()
    expect(page.locator(".front circle")).to_have_count(6)
    expect(page.locator(".front .infeasible")).to_have_count(1)
    expect(page.locator(".front .on-front")).to_have_count(3)
    expect(panel(page, "Best so far")).to_contain_text("The highest is 90")
    expect(page.get_by_role("img", name="acc against trial hours")).to_be_visible()
    page.locator(".front .on-front").last.click()
    expect(page.get_by_role("complementary", name="Trial")).to_contain_text(large)


def test_a_report_that_is_cut_says_so_and_keeps_the_failures(project, page):
    run_grid(project)
    project.sweepq("report", "--top", 5)
    page.goto((project.root / "report.html").as_uri() + "#experiment=grid")
    expect(page.get_by_text("This report holds only 6 of the 12 trials")).to_be_visible()
    filter_by(page, "a=1")
    expect(page.get_by_text("No trial in this report matches")).to_be_visible()
    filter_by(page, "state=failed")
    column(page, 3).get_by_text("failed").click()
    expect(page.locator(".why")).to_have_text("failed exit code 1")


def record_labels(page):
    """Collects in `labels` what is written on any canvas."""
    page.add_init_script("""
        window.labels = [];
        const { fillText } = CanvasRenderingContext2D.prototype;
        CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
          labels.push(text);
          fillText.call(this, text, ...rest);
        };""")


def wait_for_label(page, pattern):
    def is_drawn():
        return any(re.fullmatch(pattern, str(label)) for label in page.evaluate("labels"))

    wait_until(is_drawn, f"a label like {pattern}")


def test_a_diverged_curve_is_clipped_and_the_address_keeps_the_menus(project, page):
    run_diverged(project)
    record_labels(page)
    page.goto(Ui(project, "div").url)
    wait_for_label(page, r"0\.[6-8]")
    page.get_by_label("Outliers").select_option("shown")
    wait_for_label(page, r"[1-3]e\+38")

    menus = {"Against": "report", "Scale": "log", "First": "5"}
    for label, value in menus.items():
        page.get_by_role("combobox", name=label).select_option(value)
    page.reload()
    expect(page.get_by_role("img", name="loss against report, 4 lines")).to_be_visible()
    for label, value in menus.items():
        expect(page.get_by_role("combobox", name=label)).to_have_value(value)


def test_the_largest_numbers_are_drawn(project, page):
    values = "a=-1e308,0,1e308"
    project.sweepq("run", "--name", "e", "-p", values, "--maximize", "x", "--", "echo", "x: {a}")
    record_labels(page)
    page.goto(Ui(project, "e").url + "&view=parameters")
    wait_for_label(page, r"-1e\+308")


def test_a_pruned_trial_shows_as_such_on_the_timeline_and_is_retried(project, page, gates):
    spec = {
        "name": "e",
        "command": "echo x: {a}; [ {a} = 9 ] || gate poor",
        "params": {"a": [9, 1]},
        "maximize": "x",
        "max_parallel": 1,
        "prune": {"method": "bandit", "slack_factor": 0.5},
    }
    project.write("e.yaml", json.dumps(spec))
    project.sweepq("run", "e.yaml")
    page.goto(Ui(project, "e").url + "&view=timeline")
    page.locator(".bar.pruned").dispatch_event("click")
    gates.open_all()
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.locator(".attempts tr")).to_have_count(2)


def test_a_laptop_shows_a_pipelines_table_and_a_phone_all_the_menus(project, page):
    run_pipeline(project)
    page.set_viewport_size({"width": 1366, "height": 560})
    page.goto(Ui(project, "chain").url)
    expect(page.locator("canvas")).to_be_visible()
    expect(column(page, 4).first).to_be_in_viewport()
    page.set_viewport_size({"width": 390, "height": 800})
    menu = page.get_by_role("combobox", name="Scale").bounding_box()
    assert menu["x"] + menu["width"] < 365


def test_a_studys_details_alone_name_their_policies_and_ask_for_the_figures(project, page, show):
    simulate(project, "--policy", "fifo_perf,min_jct", "--seeds", "0..1", "--timeline", "out")
    show("out")
    expect(panel(page, "Policies").get_by_role("rowheader")).to_have_text(["fifo_perf", "min_jct"])
    expect(page.get_by_text("These files hold no figures.")).to_be_visible()


def test_a_step_is_chosen_in_the_pipelines_graph(project, page, show):
    run_pipeline(project)
    show()
    open_experiment(page, "chain")
    graph = page.get_by_role("navigation", name="Pipeline")
    expect(graph.get_by_role("link")).to_contain_text(["prepare", "train", "evaluate"])
    expect(graph.locator("path")).to_have_count(3)
    expect(column(page, 4)).to_have_text(["1", "2"])
    graph.get_by_role("link", name="prepare").click()
    expect(column(page, 3)).to_have_text(["succeeded"])
    page.get_by_role("link", name="Parameters").click()
    expect(page.get_by_text("These trials have no metrics.")).to_be_visible()


def test_markup_in_names_values_and_logs_stays_text(project, page, show):
    trial = run_hostile(project)["trial"]
    show()
    open_experiment(page, "<i>x</i>")
    expect(page.get_by_role("heading", name="<i>x</i>")).to_be_visible()
    expect(page.get_by_role("button", name=HOSTILE)).to_be_visible()
    page.get_by_text(trial[:8]).click()
    expect(page.get_by_label("Output")).to_have_text(HOSTILE)
    expect(page.locator(".values dd").first).to_have_text(HOSTILE)
    page.get_by_role("link", name="Parameters").click()
    expect(page.locator(".axis .name title").last).to_have_text(HOSTILE)
    expect(page.locator("img, i, b:text-is('bold')")).to_have_count(0)
    assert page.evaluate("window.hacked") is None


def test_policies_are_compared(project, page, show):
    simulate_study(project)
    show("out")
    policies = panel(page, "Policies")
    expect(policies.get_by_role("rowheader")).to_have_text(["min_jct", "fifo_perf"])
    expect(page.get_by_role("img", name="against jobs per hour, 2 lines")).to_be_visible()
    expect(page.get_by_role("img", name="against JCT (hours), 2 lines")).to_be_visible()
    busy = policies.locator("table").inner_text()
    policies.get_by_label("Scenario").select_option(label="jobs_per_hour 2")
    expect(policies.locator("table")).not_to_have_text(busy, use_inner_text=True)
    for title in ["Timeline", "Timeline to compare"]:
        expect(panel(page, title).locator(".track")).to_have_count(3)
        expect(panel(page, title).locator(".bar").first).to_be_visible()


def test_a_sweep_appears_and_is_followed_stopped_and_retried(project, page, gates):
    ui = Ui(project)
    page.goto(ui.url)
    expect(page.get_by_text("There are no experiments here yet.")).to_be_visible()

    script = "echo loss: 3; echo loss: 2; gate first; echo loss: 1; gate last"
    project.sweepq(
        "run", "--name", "live", "--minimize", "loss", "--detach", "--", "bash", "-c", script
    )
    panel(page, "Running now").get_by_role("link").click()
    expect(panel(page, "Curve")).to_contain_text("2 points")
    gates.open("first")
    expect(panel(page, "Curve")).to_contain_text("3 points")
    expect(page.get_by_label("Output")).to_contain_text("last has started")

    page.get_by_role("button", name="Stop", exact=True).dblclick()
    expect(page.get_by_role("button", name="Stop 1 trial?")).to_be_visible()
    page.keyboard.press("Tab")
    page.get_by_role("button", name="Stop", exact=True).focus()
    for _ in range(2):  # The second is a repeat.
        page.keyboard.down("Enter")
    page.keyboard.up("Enter")
    assert project.counts() == {"running": 1}  # It asks first.
    page.get_by_role("button", name="Stop 1 trial?").click()
    expect(page.locator(".why")).to_contain_text("stopped")
    gates.open_all()
    open_experiment(page, "live")
    page.get_by_role("button", name="Retry stopped").click()
    expect(column(page, 3)).to_have_text(["succeeded"])

    ui.process.terminate()
    expect(page.get_by_role("alert").first).to_contain_text("The server does not answer")


def test_curves_and_timelines_are_zoomed_by_asking_for_detail(project, page):
    run_grid(project)
    page.goto(Ui(project).url + "#experiment=grid")
    plot = page.locator(".u-over")
    plot.hover(position={"x": plot.bounding_box()["width"] / 2, "y": 20})
    expect(page.locator(".tip")).to_contain_text(re.compile(r"at step 2.* a=4 b=\d"))
    with page.expect_request(re.compile(r"/api/curves.*&from=1\.\d+&to=(2|1\.9)")):
        page.mouse.down()
        plot.hover(position={"x": 50, "y": 20})
        page.mouse.up()
    expect(page.get_by_role("button", name="Zoom out")).to_be_visible()

    page.get_by_role("link", name="Timeline").click()
    expect(page.locator(".bar")).to_have_count(12)
    for key in ["-", *["ArrowLeft"] * 4]:
        with page.expect_response(re.compile(r"/api/timeline.*&to=")):
            page.get_by_role("group", name="Devices over time").press(key)
    expect(page.locator(".bar")).to_have_count(0)
    page.get_by_role("button", name="All").click()
    expect(page.locator(".bar")).to_have_count(12)


def test_the_forecast_is_shown_once_there_is_one(project, page):
    spec = {
        "command": "for ((i = 1; ; i++)); do echo step: $i; sleep 0.05; done",
        "progress": {"metric": "step", "total": 100_000},
    }
    project.write("long.yaml", json.dumps(spec))
    project.sweepq("run", "--detach", "long.yaml")
    page.goto(Ui(project).url)
    expect(page.locator(".card")).to_contain_text(re.compile(r"About \d+[hd]\d\d[mh].* to go"))


@on_ec2
def test_spend_and_rented_hosts_are_shown(cloud, project, page):
    cloud.target("price: 6, budget: 20")
    cloud.spec("true")
    project.sweepq("run", "exp.yaml")
    project.sweepq("report")
    page.goto((project.root / "report.html").as_uri())
    expect(panel(page, "Spend")).to_contain_text(f"${cloud.bill()['spent']:.2f} of $20.00")
    expect(page.locator(".track .host")).to_contain_text("sweepq-")


def test_a_long_table_is_used_by_keyboard_and_draws_only_what_is_in_sight(project, page):
    project.sweepq(
        "run", "--detach", "--name", "big", "-j", 1, "-p", "i=1..6000", "--", "sleep", "{i}000"
    )
    page.goto(Ui(project).url)
    expect(page.locator(".card")).to_be_visible()
    keys = page.keyboard
    for key in ["Tab"] * 4 + ["Enter"]:  # Past the name, the theme and the overview.
        keys.press(key)
    table = page.get_by_role("grid")
    expect(table).to_have_attribute("aria-rowcount", "6001")
    wait_until(lambda: keys.press("Tab") or table.evaluate("one => one.matches(':focus')"), "Tab")

    keys.press("End")
    expect(column(page, 4).last).to_have_text("6000")
    assert column(page, 4).count() < 40
    keys.press("ArrowUp")
    expect(page.locator("tr.cursor td").first).to_have_text("5999")
    keys.press("Enter")
    expect(page.locator(".why")).to_contain_text("waiting")
    expect(page.locator(".values dd").first).to_have_text("5999")
    keys.press("Escape")
    expect(table).to_be_focused()

    keys.press("/")
    keys.type("i=77\n")
    expect(column(page, 4)).to_have_text(["77"])
    page.go_back()
    expect(table).to_have_attribute("aria-rowcount", "6001")


def test_the_theme_follows_the_system_until_the_user_picks_one(project, page):
    light, dark = re.compile(r"rgb\(2\d\d,"), re.compile(r"rgb\(\d\d,")
    page.goto(Ui(project).url)
    body = page.locator("body")
    expect(body).to_have_css("background-color", light)
    # The changes come while the page is being drawn again and again.
    page.evaluate("setInterval(() => dispatchEvent(new Event('hashchange')))")
    for scheme in ["light", "dark"] * 5:
        page.emulate_media(color_scheme=scheme)
        expect(body).to_have_css("background-color", dark if scheme == "dark" else light)
    page.get_by_role("button", name="Use light theme").click()
    page.reload()
    expect(body).to_have_css("background-color", light)


def test_a_child_shows_its_schedule_with_links_to_its_ancestors(project, page, show):
    child = next(row for row in project.json("run", population_spec(project)) if "parent" in row)
    show()
    open_experiment(page, "sweep")
    column(page, 2).get_by_text(child["trial"][:8]).click()

    values = [str(stage["params"]["x"]) for stage in child["schedule"]]
    expect(panel(page, "Schedule").locator("td.param")).to_have_text(values)
    panel(page, "Schedule").get_by_role("link", name=child["parent"][:8]).click()
    expect(page.locator(".drawer h1")).to_contain_text(child["parent"])
