import os
import subprocess
import sys

import numpy as np

from hemjax.data.storage import read_lines, read_tensors

SCRIPT = """
import sys, hemjax
from hemjax.learning import devices
if sys.argv[3] == "1":
    devices.is_batched = lambda: True
small = {"width": 8, "attention": "dot", "encoder": "set", "batch_instances": 3, "save_rollouts": True, "quiet": True}
hemjax.train(sys.argv[1], sys.argv[2] + "/cuts", method="hem", reward="bound", solves=24, **small)
"""


def test_sharding_over_simulated_devices_gives_the_one_device_result(graphs, tmp_path):
    for count in ("1", "4"):
        environment = os.environ | {"JAX_NUM_CPU_DEVICES": count, "JAX_PLATFORMS": "cpu"}
        line = [sys.executable, "-c", SCRIPT, graphs, tmp_path / count, count]
        assert subprocess.run(line, env=environment).returncode == 0
    assert any(line.get("devices") == "4 x cpu" for line in read_lines(tmp_path / "4" / "cuts" / "metrics.jsonl"))
    one, four = (np.load(tmp_path / count / "cuts" / "rollouts" / "step-000001.npz") for count in ("1", "4"))
    assert one["taken"].sum() > 0
    for name in ("orders", "features", "rewards"):
        np.testing.assert_array_equal(one[name], four[name])
    one, four = (
        read_tensors(tmp_path / count / "cuts" / "checkpoint.safetensors", "checkpoint")[0] for count in ("1", "4")
    )
    for name in (name for name in one if name.startswith("optimizer")):
        np.testing.assert_allclose(one[name], four[name], rtol=1e-2, atol=1e-4)
