import json
import os
import subprocess
import sys

import pytest

# Loses a worker on its first two starts, and exits with 3 on the third.
SCRIPT = """
import os, pathlib, sys
from crnn_tf.cli import stage_runner
from crnn_training.distributed.tf_config import WorkerLost

def run_chief(args, stages):
    with open("pids", "a") as file:
        print(os.getpid(), file=file)
    if len(pathlib.Path("pids").read_text().split()) < 3:
        raise WorkerLost("another worker has stopped")
    sys.exit(3)

stage_runner._run_chief = run_chief
stage_runner._CAN_REPLACE_PROCESS = sys.argv[1] == "True"
stage_runner.run_stages(None, ["train"])
"""
TF_CONFIG = {"cluster": {"worker": ["localhost:1", "localhost:2"]}, "task": {"type": "worker", "index": 0}}


@pytest.mark.parametrize(("can_replace_process", "process_count"), [(True, 1), (False, 3)])
def test_run_stages_lost_worker_restarts_and_returns_final_status(
    tmp_path, can_replace_process, process_count
):
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, str(can_replace_process)],
        cwd=tmp_path,
        env=os.environ | {"TF_CONFIG": json.dumps(TF_CONFIG)},
        capture_output=True,
        text=True,
    )
    pids = (tmp_path / "pids").read_text().split()
    assert (process.returncode, len(pids), len(set(pids))) == (3, 3, process_count)
    assert process.stderr.count("the run resumes") == 2
