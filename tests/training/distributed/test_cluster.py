"""Several devices, several workers, and thousands of classes."""

import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from crnn_tf import CrnnError
from crnn_training.distributed.tf_config import Shard, get_local_shard
from support.runs import build_micro_model, fit_stage, get_sample_count_flags, read_report, read_stages

CLI_SCRIPT = (
    "import crnn_tf.cli, crnn_training.engine.callbacks as p; p.CHECKPOINT_SECONDS = 0.5; "
    "exit(crnn_tf.cli.main())"
)
DETERMINISTIC = {
    "optimiser": "sgd",
    "dropout": 0,
    "train.learning_rate": 0.05,
    "prune.learning_rate": 0.05,
    "batch_size": 3,
    "augment.join": 0,
}
TWO_DEVICES = """
import json, sys, numpy as np
from crnn_tf.model import tf
cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
from crnn_training.distributed.cluster import join_cluster
from support.runs import fit_stage
with join_cluster() as cluster:
    assert cluster.local_replica_count == 2
data, overrides, stage, out = json.loads(sys.argv[1])
np.savez(out, **fit_stage(data, 36, overrides, stage=stage).weights)
"""


def format_tf_config(role, index, **cluster):
    return json.dumps({"cluster": cluster, "task": {"type": role, "index": index}})


def test_get_local_shard_puts_chief_first_and_rejects_bad_config(monkeypatch):
    for text, shard in [
        (format_tf_config("worker", 0, worker=["a", "b"]), Shard(0, 2)),
        (format_tf_config("worker", 0, worker=["a", "b"], chief=["c"]), Shard(1, 3)),
        ("", Shard(0, 1)),
    ]:
        monkeypatch.setenv("TF_CONFIG", text)
        assert get_local_shard() == shard
    for text in ("{", format_tf_config("worker", 2, worker=["a", "b"]), format_tf_config("ps", 0, ps=["a"])):
        monkeypatch.setenv("TF_CONFIG", text)
        with pytest.raises(CrnnError, match="TF_CONFIG"):
            get_local_shard()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "extra"), [("train", {"recompute": True}), ("prune", {"hard_share": 0.25})]
)
def test_fit_two_devices_match_one(data, tmp_path, stage, extra):
    arguments = json.dumps([str(data), DETERMINISTIC | extra, stage, str(tmp_path / "weights.npz")])
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), *sys.path])}
    subprocess.run([sys.executable, "-c", TWO_DEVICES, arguments], check=True, env=environment)
    # Two devices need even batch sizes. One device gets those too, until a wide blank image fills a batch.
    before, single = (
        build_micro_model().get_named_weights(),
        fit_stage(data, 36, DETERMINISTIC | extra, stage=stage).weights,
    )
    with np.load(tmp_path / "weights.npz") as distributed:
        for name in ("conv1/kernel", "lstm/forward_kernel", "classifier/kernel"):
            assert (
                np.abs(distributed[name] - single[name]).mean()
                < 0.02 * np.abs(single[name] - before[name]).mean()
            )


def find_free_addresses(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{server.getsockname()[1]}" for server in sockets]
    for server in sockets:
        server.close()
    return addresses


@pytest.mark.slow
def test_run_two_workers_survive_a_kill_and_match_one(data, tmp_path):
    from crnn_tf.model import save_model

    save_model(build_micro_model(), tmp_path / "micro.safetensors")
    addresses, processes = find_free_addresses(2), []
    options = ["--model", tmp_path / "micro.safetensors", "--set", "batch_size=8", "--set", "augment.real=0"]

    def start_worker(index):
        command = [
            sys.executable,
            "-c",
            CLI_SCRIPT,
            "run",
            data,
            "--out",
            tmp_path / f"run{index}",
            *options,
            *["--sparsity", "0", *get_sample_count_flags(2000, 0, 50)],
        ]
        # gRPC would send even loopback calls to a proxy.
        environment = {key: value for key, value in os.environ.items() if not key.lower().endswith("_proxy")}
        environment["TF_CONFIG"] = format_tf_config("worker", index, worker=addresses)
        with (tmp_path / f"log{index}").open("a") as log:
            processes.append(subprocess.Popen(command, env=environment, stdout=log, stderr=log))
        return processes[-1]

    try:
        chief, worker = start_worker(0), start_worker(1)
        while not (tmp_path / "run0/train-resume.safetensors").exists():
            assert chief.poll() is None and worker.poll() is None, (tmp_path / "log0").read_text()
            time.sleep(0.05)
        worker.kill()
        worker.wait()
        worker = start_worker(1)
        assert (chief.wait(600), worker.wait(60)) == (0, 0), (tmp_path / "log0").read_text()
    finally:
        for process in processes:
            process.kill()
    log_text = (tmp_path / "log0").read_text()
    assert (
        "another worker has stopped" in log_text
        and "resuming at" in log_text
        and "resuming at 0%" not in log_text
    )
    assert not (tmp_path / "run1").exists()

    distributed_history, single = read_report(tmp_path / "run0")["curve"], fit_stage(data, 2000)
    assert read_stages(tmp_path / "run0")["train"]["accuracy"] == pytest.approx(
        single.scores.accuracy, abs=0.1
    )
    assert read_stages(tmp_path / "run0")["export"]["accuracy"] > 0.8

    def compute_early_loss(history):
        return np.mean(
            [loss for stage, seen, loss in history if stage == "train" and 400 < seen < 1000 and loss]
        )

    distributed_loss = compute_early_loss(
        [(point["stage"], point["lines"], point["loss"]) for point in distributed_history]
    )
    single_loss = compute_early_loss(
        [(point.stage, point.lines, point.loss) for point in single.progress.history]
    )
    assert 0.7 < distributed_loss / single_loss < 1.4


@pytest.mark.slow
def test_run_six_thousand_classes_stay_under_two_gigabytes(data, validation_data, tmp_path):
    charset = "0147" + "".join(map(chr, range(0x4E00, 0x4E00 + 5996)))
    # getrusage would start from the peak of pytest's own process.
    peak = "; import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    script = CLI_SCRIPT.replace("; p.CHECKPOINT_SECONDS = 0.5", peak)
    options = [
        "--from-scratch",
        "--preset",
        "tiny",
        "--charset",
        charset,
        "--val",
        validation_data,
        "--max-loss",
        "100",
    ]
    command = [
        sys.executable,
        "-c",
        script,
        "run",
        data,
        "--out",
        tmp_path / "run",
        *options,
        *["--sparsity", "0", *get_sample_count_flags(100, 0, 30)],
    ]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    assert int(process.stdout.partition("VmHWM:")[2].split()[0]) < 2_000_000
    assert (tmp_path / "run/model.tflite").stat().st_size < 1_300_000
