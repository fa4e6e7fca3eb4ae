"""`fastrl-client compare` on run directories that are written here, against SciPy and NumPy."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import stats

EVAL, TRAINING = "eval/episodic_return", "charts/episodic_return"
STEPS = 1000
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def write_run(client):
    """Writes a run under runs/. `score` is its one evaluation, and `result=None` leaves it unfinished."""

    def write(name, score=None, points=(), result=(), **settings):
        folder = client.cwd / "runs" / name
        folder.mkdir(parents=True)
        job = {"algo": "ppo", "env": "CartPole-v1", "steps": STEPS} | settings
        (folder / "job.yaml").write_text(json.dumps(job, ensure_ascii=False))
        rows = [*points, *([] if score is None else [(job["steps"], EVAL, score)])]
        lines = [f"{step},0,{metric},{float(value)!r}\n" for step, metric, value in rows]
        (folder / "metrics.csv").write_text("step,seconds,name,value\n" + "".join(lines))
        if result is not None:
            ended = {
                "format_version": 1,
                "state": "succeeded",
                "steps": job["steps"],
                "total_steps": job["steps"],
            }
            (folder / "result.json").write_text(json.dumps(ended | dict(result)))
        return folder

    return write


def groups_of(client, *words):
    (task,) = client.json("compare", *words)["tasks"]
    return task["groups"]


def test_figures_equal_scipys(client, write_run):
    rng = np.random.default_rng(1)
    scores = {count: rng.standard_t(2, count) * 100 - 50 for count in [*range(1, 14), 30, 201]}
    for count, values in scores.items():
        for seed, value in enumerate(values):
            write_run(f"{count}/{seed}", value, seed=seed, n_epochs=count)
    groups = groups_of(client, "runs")
    assert [group["seeds"] for group in groups] == sorted(scores, key=lambda count: -scores[count].mean())
    for group in groups:
        values = scores[group["differences"]["n_epochs"]]
        assert [run["value"] for run in group["runs"]] == list(values)
        assert [group["mean"], group["iqm"]] == pytest.approx(
            [values.mean(), stats.trim_mean(values, 0.25)], 1e-11
        )
        spread = [group["std"], group["low"], group["high"]]
        if len(values) == 1:
            assert spread == [None] * 3
        else:
            interval = stats.ttest_1samp(values, 0).confidence_interval(0.95)
            assert spread == pytest.approx([values.std(ddof=1), *interval], 1e-9)


def test_curves_and_the_fallback_equal_numpys(client, write_run):
    rng = np.random.default_rng(2)
    grid, curves, finals = np.arange(0, STEPS + 1, 10), [], []
    for seed in range(4):
        steps = np.sort(rng.choice(np.arange(30 * seed + 1, STEPS, 2), 80, replace=False))
        values = steps / 10 + rng.normal(size=len(steps))
        points = [(step, TRAINING, value) for step, value in zip(steps, values, strict=True)]
        write_run(str(seed), None, points, seed=seed, eval_episodes=0)
        write_run(f"evaluated/{seed}", 1e6, [(STEPS, TRAINING, -seed)], seed=seed)
        nearest = (steps + 5) // 10 * 10
        means = [values[nearest == step].mean() for step in np.unique(nearest)]
        curves.append(np.interp(grid, np.unique(nearest), means, left=np.nan, right=np.nan))
        finals.append(values[steps > 0.9 * steps[-1]].mean())

    (task,) = client.json("compare", "runs")["tasks"]
    group, evaluated = task["groups"]
    assert evaluated["mean"] == -1.5
    assert task["metric"] == task["curve_metric"] == TRAINING
    assert [run["value"] for run in group["runs"]] == pytest.approx(finals)
    shared = ~np.isnan(curves).any(axis=0)
    curves = np.array(curves)[:, shared]
    low, high = stats.ttest_1samp(curves, 0).confidence_interval(0.95)
    expected = {"steps": grid[shared], "mean": curves.mean(axis=0), "low": low, "high": high}
    assert group["curve"] == {key: pytest.approx(list(value)) for key, value in expected.items()}
    assert "since a run has no evaluation" in client.text("compare", "runs")

    evaluated, group = groups_of(client, "runs", "--metric", EVAL)
    assert [evaluated[key] for key in ("seeds", "mean", "low", "high")] == [4, 1e6, 1e6, 1e6]
    assert group["runs"][0]["reason"] == f"it has no point of {EVAL}"
    assert f'did you mean "{EVAL}"' in client.refusal(
        "compare", "runs/evaluated", "--metric", "eval/episodic_retrun"
    )


def test_seeds_without_a_result_are_shown_and_never_averaged(client, write_run):
    write_run("0", 10, seed=0)
    write_run("1", 20, seed=1)
    write_run("2", 999, seed=2, result={"state": "failed", "steps": 500, "error": {"message": "it diverged"}})
    write_run("3", 999, seed=3, result={"state": "cancelled", "note": "by its owner"})
    write_run("4", 999, seed=4, result=None)
    write_run("5", float("nan"), seed=5)
    write_run("6", None, [(STEPS // 2, EVAL, 999)], seed=6)
    (write_run("7", 999, seed=7) / "metrics.csv").write_text("step,seconds,name,value\n1,2\n")
    (write_run("8", 999, seed=8) / "result.json").write_text("{")
    (write_run("9", 999, seed=9) / "job.yaml").write_text("algo: [")

    comparison = client.json("compare", "runs")
    (group,) = comparison["tasks"][0]["groups"]
    assert (group["seeds"], group["mean"]) == (2, 15)
    left_out = [run for run in group["runs"] + comparison["ungrouped"] if not run["counted"]]
    expected = [
        ("failed", "it diverged"),
        ("cancelled", "by its owner"),
        ("unfinished", "killed"),
        ("succeeded", "not finite"),
        ("succeeded", "lack the last evaluation"),
        ("unreadable", "metrics.csv"),
        ("unreadable", "result.json"),
        ("unreadable", "job.yaml:"),
    ]
    text = client.text("compare", "runs")
    for run, (state, reason) in zip(left_out, expected, strict=True):
        assert run["state"] == state and reason in run["reason"] and run["value"] is None
        assert f"{run['run_dir']}: {state}" in text and run["reason"] in text
    assert "2 of 9" in text and "failed at step 500" in text
    assert "it diverged" in client.text("compare", "runs/2", status=1)
    assert "job.yaml:" in client.refusal("compare", "runs/9")


def test_only_settings_that_can_change_a_result_tell_groups_apart(client, write_run):
    write_run("a", 1, seed=1, threads=1, n_envs=2, actors=2, log_every=7, checkpoint_every=0)
    write_run("b", 3, seed=2, threads=2, n_envs=2)
    write_run("c", 9, seed=1, n_envs=2, n_steps=64, net_arch=[8])
    write_run("d", 5, seed=1, algo="dqn")
    write_run("e", 7, seed=1, steps=2000)
    write_run("f", 7, seed=1, env="Acrobot-v1")
    tasks = client.json("compare", "runs")["tasks"]
    assert [(task["env"], task["steps"]) for task in tasks] == [
        ("Acrobot-v1", 1000),
        ("CartPole-v1", 1000),
        ("CartPole-v1", 2000),
    ]
    assert [(group["label"], group["mean"]) for group in tasks[1]["groups"]] == [
        ("ppo net_arch=[8] n_steps=64", 9),
        ("dqn", 5),
        ("ppo net_arch=[64,64] n_steps=2048", 2),
    ]
    by_threads = groups_of(client, "runs/a", "runs/b", "--by", "threads")
    assert [group["label"] for group in by_threads] == ["threads=2", "threads=1"]


def test_a_run_counts_once(client, write_run):
    first = write_run("a", 1, seed=1)
    write_run("b", 3, seed=2)
    (client.cwd / "runs" / "loop").symlink_to(".")
    (client.cwd / "runs" / "latest").symlink_to("b")
    shutil.copytree(first, client.cwd / "copy")
    (group,) = groups_of(client, "runs", "runs/a", str(first), "./runs/", "copy")
    assert (group["seeds"], group["mean"]) == (2, 2)
    assert [(run["run_dir"], run["reason"]) for run in group["runs"]] == [
        ("runs/a", None),
        ("copy", "it repeats the settings and the seed of runs/a"),
        ("runs/b", None),
    ]


@pytest.mark.sanitized
def test_charts_fit_and_users_text_stays_text(client, write_run):
    env = '<script>&"]]>é\u202e\uffff'
    for setting, scale in enumerate([1, 1e-310, 1e308, 0]):
        for seed in range(setting + 1):
            points = [
                (step, EVAL, scale * (step / STEPS) * (-1) ** seed) for step in range(100, STEPS + 1, 100)
            ]
            folder = write_run(
                f"{setting}\x1b{seed}", None, points, seed=seed, result=None if seed == 3 else ()
            )
            job = {
                "algo": "ppo",
                "env": env,
                "steps": STEPS,
                "seed": seed,
                "init_from": f"{'<é' * 50}{setting}",
            }
            (folder / "job.yaml").write_text(json.dumps(job))
    text = client.text("compare", "runs", "--out", "a.svg")
    assert "\x1b" not in text and "\u202e" not in text and "░" in text
    assert client.json("compare", "runs")["tasks"][0]["env"] == env
    assert not any(0x2500 <= ord(c) < 0x2900 for c in client.text("compare", "runs", "--ascii"))
    for columns in (30, 80, 121):
        client.env["COLUMNS"] = str(columns)
        charts = (
            client.text("compare", "runs").partition("and its interval\n")[2].partition("Intervals are")[0]
        )
        assert columns * 0.9 < max(map(len, charts.splitlines())) < columns

    picture = ElementTree.parse(client.cwd / "a.svg").getroot()
    assert {node.tag.removeprefix(SVG) for node in picture} == {
        "rect",
        "text",
        "path",
        "circle",
        "polygon",
        "polyline",
    }
    assert picture.find(f"{SVG}text").text.startswith('<script>&"]]>é??')
    assert (len(picture.findall(f"{SVG}polyline")), len(picture.findall(f"{SVG}polygon"))) == (4, 3)
    numbers = " ".join(value for node in picture for value in node.attrib.values())
    assert "nan" not in numbers and "inf" not in numbers


def test_the_picture_puts_marks_where_its_axes_say(client, write_run):
    for seed, score in enumerate([100, 110, 120, 170]):
        write_run(str(seed), score, [(STEPS // 2, EVAL, 0)], seed=seed)
    client.text("compare", "runs", "--out", "a.svg")
    picture = ElementTree.parse(client.cwd / "a.svg").getroot()

    def read_axis(anchor, coordinate, place):
        ticks = [node for node in picture if node.get("text-anchor") == anchor][:2]
        slope, offset = np.polyfit(
            [float(t.get(coordinate)) for t in ticks], [float(t.text) for t in ticks], 1
        )
        return slope * place + offset

    assert read_axis("middle", "x", float(picture.find(f"{SVG}circle").get("cx"))) == pytest.approx(
        125, abs=0.2
    )
    heights = [float(point.split(",")[1]) for point in picture.find(f"{SVG}polyline").get("points").split()]
    rise = read_axis("end", "y", heights[-1]) - read_axis("end", "y", heights[0])
    assert rise == pytest.approx(125, abs=0.5)


def test_bad_operands_and_flags_are_refused(client, write_run):
    write_run("a", 1)
    (client.cwd / "empty").mkdir()
    (client.cwd / "deep").joinpath(*"123456789").mkdir(parents=True)
    assert "is missing" in client.refusal("compare")
    assert "empty holds no run" in client.refusal("compare", "runs", "empty")
    assert "8 levels" in client.refusal("compare", "deep")
    assert '"rusn" is no directory' in client.refusal("compare", "rusn")
    assert "end its name with .svg" in client.refusal("compare", "runs", "--out", "runs/a/job.yaml")
    assert 'did you mean "threads"' in client.refusal("compare", "runs", "--by", "thread")
    assert "nowhere" in client.refusal("compare", "runs", "--out", "nowhere/a.svg")
