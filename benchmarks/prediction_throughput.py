"""Single-row predictions a second from one server process, beside an empty FastAPI route and MLflow.

python benchmarks/prediction_throughput.py [--mlflow-python PYTHON] [--seconds 5] [--effort standard]

Needs wrk. MLflow serves scikit-learn's 8-17-1 network; PYTHON is an interpreter that has both installed.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.processes import Program, free_port, wait_for
from support.server import Server
from support.service_cases import ENDLESS, wide_csv

ROW = {f"x{number}": 0.1 * number for number in range(1, 9)}
CONNECTIONS = 16
MILLISECONDS = {"us": 0.001, "ms": 1, "s": 1000}

NOTHING = """
import sys, fastapi, uvicorn
app = fastapi.FastAPI()
@app.post("/")
async def nothing():
    return {}
uvicorn.run(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=False)
"""

SAVE_MLFLOW_MODEL = """
import sys, mlflow, pandas
from sklearn.neural_network import MLPRegressor
inputs = pandas.read_csv(sys.argv[1])
target = inputs.pop("y")
network = MLPRegressor(hidden_layer_sizes=[17], activation="tanh", max_iter=20).fit(inputs, target)
signature = mlflow.models.infer_signature(inputs, target.to_numpy())
mlflow.sklearn.save_model(
    network, sys.argv[2], signature=signature, pip_requirements=[], serialization_format="cloudpickle"
)
"""


def answers(url, body):
    try:
        return httpx.post(url, json=body, trust_env=False).is_success
    except httpx.TransportError:
        return False


def load(url, body, folder, seconds):
    """Requests a second, and the 99th percentile of their latency in milliseconds."""
    wait_for(lambda: answers(url, body), pause=0.2)
    script = folder / "post.lua"
    script.write_text(
        'wrk.method = "POST"\nwrk.headers["Content-Type"] = "application/json"\n'
        f"wrk.body = [==[{json.dumps(body)}]==]\n"
    )
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "--latency", "-s", script, url]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in report and "Socket errors" not in report, report
    slow, unit = re.search(r"99%\s+([\d.]+)(\w+)", report).groups()
    return float(re.search(r"Requests/sec:\s+([\d.]+)", report)[1]), float(slow) * MILLISECONDS[unit]


def mlflow_load(python, folder, seconds):
    (folder / "table.csv").write_bytes(wide_csv(1000))
    path = f"{Path(python).absolute().parent}{os.pathsep}{os.environ['PATH']}"
    options = {"env": {**os.environ, "PATH": path, "MLFLOW_DISABLE_TELEMETRY": "true"}, "cwd": folder}
    subprocess.run(
        [python, "-c", SAVE_MLFLOW_MODEL, "table.csv", "model"], check=True, capture_output=True, **options
    )
    port = free_port()
    command = [python, "-m", "mlflow", "models", "serve", "-m", "model", "--env-manager=local", "--workers=1"]
    with Program([*command, "--host", "127.0.0.1", "--port", port], folder / "mlflow.log", **options):
        return load(f"http://127.0.0.1:{port}/invocations", {"dataframe_records": [ROW]}, folder, seconds)


def gabp_loads(folder, seconds, effort):
    with Server(folder, workers=None) as server:
        dataset, body = server.upload(wide_csv(1000)), {"rows": [ROW]}
        jobs = {
            "gabp, 8-17-1": {"method": "bp", "overrides": {"network": {"hidden": [17]}}},
            f"gabp, auto ({effort})": {"effort": effort},
        }
        urls = {}
        for number, (name, job) in enumerate(jobs.items()):
            model_id = server.train(dataset, target="y", seed=1, **job)["model_id"]
            server.call("PUT", f"/v1/deployments/model{number}", json={"model_id": model_id})
            urls[name] = f"{server.url}/v1/deployments/model{number}/predict"
            yield name, load(urls[name], body, folder, seconds)
        for id in [server.submit(dataset, **ENDLESS) for _ in range(server.get("/readyz")["workers"])]:
            wait_for(lambda id=id: server.get(f"/v1/jobs/{id}")["progress"])
        for name, url in urls.items():
            yield f"{name}, every worker busy", load(url, body, folder, seconds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mlflow-python")
    parser.add_argument("--seconds", type=int, default=5)
    parser.add_argument("--effort", default="standard")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, port = Path(name), free_port()
        with Program([sys.executable, "-c", NOTHING, port], folder / "nothing.log"):
            nothing = load(f"http://127.0.0.1:{port}/", {"rows": [ROW]}, folder, options.seconds)
        results, mlflow = {"FastAPI, doing nothing": nothing}, None
        if options.mlflow_python:
            mlflow = results["mlflow models serve, 8-17-1"] = mlflow_load(
                options.mlflow_python, folder, options.seconds
            )
        results.update(gabp_loads(folder, options.seconds, options.effort))
    print(f"| {CONNECTIONS} connections | Requests a second | p99 (ms) | Of doing nothing | Times MLflow |")
    print("|---|--:|--:|--:|--:|")
    for name, (rate, slow) in results.items():
        times = f"{rate / mlflow[0]:.1f}" if mlflow else "not run"
        print(f"| {name} | {rate:,.0f} | {slow:.1f} | {rate / nothing[0]:.0%} | {times} |")


if __name__ == "__main__":
    main()
