"""A task file's bundle on its way through runs, sweeps and remote actors."""

import json
import shutil

import pytest
from client_process import job_flags
from daemon_process import SMALL_PPO, policy_bytes
from remote_actors import PlayedActor, describe, succeeded

JOB = SMALL_PPO | {"env": "my robot/tasks/swing.yaml", "steps": 256, "n_envs": 2, "threads": 1}
FILES = {
    "tasks/swing.yaml": """
version: 1
model: scene.xml
max_episode_steps: 50
constants: {bonus: 0}
reset: {joint("hinge").pos: "uniform(-1, 1)"}
observations: {angle: joint("hinge").pos, speed: joint("hinge").vel}
rewards: {height: bonus - cos(joint("hinge").pos)}
""",
    "tasks/scene.xml": '<mujoco><include file="../robot/robot.xml"/></mujoco>',
    "robot/robot.xml": """
<mujoco>
  <compiler meshdir="../robot/meshes"/>
  <asset><mesh file="arm.obj"/></asset>
  <worldbody><body><joint name="hinge" axis="0 1 0"/><geom type="mesh" mesh="arm"/></body></worldbody>
  <actuator><motor joint="hinge" ctrlrange="-1 1"/></actuator>
</mujoco>
""",
    "robot/meshes/arm.obj": "v 0 0 0\nv .1 0 0\nv 0 .1 0\nv 0 0 -.5\nf 1 2 3\nf 1 4 2\nf 1 3 4\nf 2 4 3\n",
}


@pytest.fixture
def robot(client):
    for name, text in FILES.items():
        path = client.cwd / "my robot" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return client.cwd / "my robot"


def lengthen_arm(robot):
    (robot / "robot/meshes/arm.obj").write_text(FILES["robot/meshes/arm.obj"].replace("-.5", "-.6"))


def policy(client, run):
    return (client.cwd / run / "policy.safetensors").read_bytes()


def test_a_run_keeps_its_task_and_notices_another(client, robot):
    client.run("train", *job_flags(JOB | {"steps": 768}), "--out", "straight")
    client.run("train", *job_flags(JOB), "--out", "run")
    robot = robot.rename(client.cwd / "moved")
    moved = ["train", *job_flags(JOB | {"env": "moved/tasks/swing.yaml", "steps": 512}), "--out", "run"]
    client.run(*moved)

    lengthen_arm(robot)
    assert "or its model has changed since" in client.refusal(*moved)
    trained = client.json("train", "run/job.yaml", "--steps", "768", "--out", "run")
    client.run("train", "run/job.yaml", "--out", "again")
    assert policy(client, "run") == policy(client, "straight") == policy(client, "again")

    def score(*words):
        return client.json("eval", *words)["eval_return_mean"]

    assert score("run") == trained["eval_return_mean"] != score("run", "--env", "moved/tasks/swing.yaml")
    assert score("run", "--env-kwargs", "{bonus: 1}") == pytest.approx(score("run") + 50)
    shutil.copy(client.cwd / "run/policy.safetensors", robot / "tasks")
    assert "name the file with --env" in client.refusal("eval", robot / "tasks/policy.safetensors")
    (client.cwd / "run/task.safetensors").write_bytes(b"damaged")
    for words in (["eval", "run"], ["check", "run/job.yaml"]):
        assert "run/task.safetensors" in client.refusal(*words)


@pytest.mark.sanitized
def test_any_remote_actor_gets_the_bundle(api, start_daemon, client, actors, probe_actor, robot):
    client.run("train", *job_flags(JOB), "--out", "local")
    good = describe(api, probe_actor, robot / "tasks/swing.yaml")
    daemon = start_daemon(tcp="127.0.0.1:0")
    job_id = client.text(*daemon.tcp_flags(), "submit", *job_flags(JOB | {"actors": 0})).strip()
    job = daemon.call("Get", id=job_id)
    lengthen_arm(robot)
    other_model = describe(api, probe_actor, robot / "tasks/swing.yaml")
    shutil.rmtree(robot)
    daemon.stop()

    daemon = start_daemon(tcp="127.0.0.1:0")
    good.simulator_version = "2.0"
    for description, reason in [(other_model, "model has the hash"), (good, "version 2.0")]:
        played = PlayedActor(api, daemon.channel).answer_offer(description)
        assert reason in played.next("dismissal").dismissal.refusal
        played.call.cancel()
    actors.start(*daemon.tcp_flags("actor")[1:])
    job = succeeded(daemon, job)
    assert policy_bytes(job) == policy(client, "local")

    client.run(*daemon.tcp_flags(), "fetch", job_id, "--out", "fetched")
    assert client.json("eval", "fetched")["eval_return_mean"] == job.evaluation.return_mean


def test_a_sweep_varies_tasks_and_their_constants(client, robot):
    shutil.copy(robot / "tasks/swing.yaml", robot / "tasks/sway.yaml")
    grid = {"env": ["tasks/swing.yaml", "tasks/sway.yaml"], "env_kwargs": [{}, {"bonus": 10}]}
    (robot / "grid.yaml").write_text(
        json.dumps({k: v for k, v in JOB.items() if k != "env"} | {"grid": grid})
    )
    words = ["sweep", robot / "grid.yaml", "--out", "runs"]
    jobs = client.json(*words)["jobs"]
    assert [job["eval_return_mean"] > 400 for job in jobs] == [False, True, False, True]
    assert client.json(*words)["jobs"][0]["state"] == "succeeded"
    assert [task["env"] for task in client.json("compare", "runs")["tasks"]] == ["sway.yaml", "swing.yaml"]
    lengthen_arm(robot)
    assert "or its model has changed since" in client.refusal(*words)
