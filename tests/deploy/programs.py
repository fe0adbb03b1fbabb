"""Finding and running the outside programs that check what Foreshock ships."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
import yaml

from tests.delivery.receiver import eventually

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"


def program(*names):
    """The first of these that is installed. Without one, the test is skipped."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    found = next(filter(None, (shutil.which(name, path=path) for name in names)), None)
    return found or pytest.skip(f"needs the program {names[0]}: see docs/deploy.md")


def output_of(*command, **options):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=300, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


@contextmanager
def serving(command, ready_url, log, **options):
    """Run a server, from when it answers at `ready_url` to the end of the block."""

    def is_ready():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(ready_url, trust_env=False).is_success

    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output, **options) as process:
        try:
            eventually(is_ready)
            yield process
        finally:
            process.kill()


def prometheus_config(folder, token_file, target):
    """The shipped configuration, with this machine's path and address in place of the stack's."""
    config = yaml.safe_load((DEPLOY / "prometheus" / "prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    daemon, workers = config["scrape_configs"]
    for job in (daemon, workers):
        job["authorization"]["credentials_file"] = str(token_file)
    daemon["static_configs"][0]["targets"] = [target]
    del workers["dns_sd_configs"]  # only Compose can answer for that name
    (path := folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    return path
