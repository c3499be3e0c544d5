"""A Hydra program with coreness's launchers and no torch, so that its workers start quickly."""

import json
import os
import signal
import sys
import time
from pathlib import Path

import hydra
from hydra.core.config_store import ConfigStore
from omegaconf import OmegaConf

from coreness.foundation import workers
from coreness.foundation.hydra_parser import unchecked_help
from coreness.foundation.plugins import load_plugins
from coreness.foundation.progress import start_logging
from hydra_plugins.coreness_sweeps.launchers import register


def wait_for(name):
    for _ in range(2400):
        if Path(name).exists():
            return
        time.sleep(0.05)
    raise TimeoutError(name)


@hydra.main(config_path="pkg://coreness.conf", config_name="small", version_base="1.3")
def job(node):
    seen = {
        "pid": os.getpid(),
        "device": node.device,
        "threads": os.environ.get("OMP_NUM_THREADS"),
        "part": OmegaConf.to_object(node.part).size,
    }
    Path(f"{node.act}.partial").write_text(json.dumps(seen))
    Path(f"{node.act}.partial").rename(f"{node.act}.started")
    if node.act == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if node.act == "preempt" and not Path("controlled").exists():
        signal.raise_signal(signal.SIGUSR2)
    if node.act == "raise":
        raise ValueError("a mistake")
    if node.act == "wait":
        wait_for("last.started")
    Path(f"{node.act}.done").touch()


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background shell ignores it
    start_logging()
    register()
    load_plugins()
    workers.usable_gpus = lambda device: ["gpu0", "gpu1"]
    OmegaConf.register_new_resolver("workers", workers.worker_count)
    OmegaConf.register_new_resolver("gpus", lambda device: None)
    defaults = ["_self_", {"part": "own"}, {"launcher": None}]
    defaults += [{f"override hydra/{kind}_logging": "none"} for kind in ("job", "hydra")]
    settings = {"defaults": defaults, "act": "last", "device": "cpu"}
    ConfigStore.instance().store("small", settings | {"hydra": {"sweep": {"dir": "sweeps"}}})
    if "launcher=slurm" in sys.argv:
        import submitit

        submitit.Job._results_timeout_s = 0  # no shared file system has to catch up here
    os.environ["HYDRA_FULL_ERROR"] = "1"
    try:
        with unchecked_help():
            job()
    except (Exception, KeyboardInterrupt) as error:
        sys.exit(f"{type(error).__name__}: {error}")
