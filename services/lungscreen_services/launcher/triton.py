"""`lungscreen triton`: NVIDIA's Triton server without Docker, from the nvidia-pytriton wheel."""

import fcntl
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
from argparse import Namespace
from importlib import import_module, metadata
from pathlib import Path

from lungscreen.errors import SetupError
from lungscreen.inference.configs import CONFIG_FILE, has_config_for, write_configs
from lungscreen.inference.known_answers import HASHING_SERVER
from lungscreen.inference.repository import current_versions, shipped_models
from lungscreen_services.platform.config.settings import cache_folder, load_settings

SERVER = "nvidia-pytriton==0.7.0"
PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
ONNX_RUNTIME = "1.21.0"  # it only checks the models, and is as old as NVIDIA's container 25.03
BACKEND_MODULES = {
    "lungscreen": ("errors.py", "inference/engine.py", "inference/onnx_header.py", "inference/versions.py"),
    "lungscreen_services": ("launcher/triton_rules.py",),
}


def _server_folder(home: Path) -> Path:
    return home / "lib" / f"python{PYTHON}" / "site-packages" / "pytriton" / "tritonserver"


def _install(home: Path, engine: str) -> None:
    """The server needs an environment of its own: under numpy 2 its models report READY and answer with nothing."""
    print(f"Installing Triton in {home}; this happens once.", flush=True)
    pip = [str(home / "bin" / "python"), "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--no-deps"]
    packages = [SERVER, engine, f"onnxruntime=={ONNX_RUNTIME}", "numpy<2"]
    for command in ([sys.executable, "-m", "venv", "--clear", str(home)], [*pip, *packages]):
        if subprocess.run(command, check=False).returncode:
            raise SetupError("Triton could not be installed; the lines above say why")
    server = _server_folder(home)
    stub = server / "python_backend_stubs" / PYTHON / "triton_python_backend_stub"
    if not stub.exists():
        raise SetupError(f"Triton's wheel does not support Python {PYTHON}")
    for program in (Path(shutil.copy(stub, server / "backends" / "python")), server / "bin" / "tritonserver"):
        program.chmod(0o755)
    (home / "installed").touch()


def _link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target.resolve())


def _lay_out_backends(folder: Path, home: Path) -> None:
    """The wheel has no ONNX backend, so ours takes its name, and the same repository suits NVIDIA's container."""
    _link(folder / "python", _server_folder(home) / "backends" / "python")
    _link(folder / "onnxruntime" / "model.py", Path(__file__).with_name("triton_backend.py"))
    for package, modules in BACKEND_MODULES.items():
        for module in modules:
            _link(folder / "onnxruntime" / package / module, Path(import_module(package).__path__[0], module))


def _lay_out_models(folder: Path, repository: Path) -> None:
    """The versions that would run in process. A config that names its version is kept, with a site's changes."""
    for model, version in current_versions(repository).items():
        source = version.folder.parent
        _link(folder / model / version.folder.name, version.folder)
        if has_config_for(source, version):
            shutil.copy(source / CONFIG_FILE, folder / model)
        else:
            print(f"{source / CONFIG_FILE} is not for version {version.label}, so a new one is used.", flush=True)
            write_configs(folder / model, version)


def triton(arguments: Namespace) -> None:
    if sys.platform != "linux" or platform.machine() not in ("x86_64", "aarch64"):
        raise SetupError("Triton runs on Linux only")
    if not sysconfig.get_config_var("Py_ENABLE_SHARED") and not list(
        Path(sysconfig.get_config_var("LIBDIR")).glob("libpython3*.so*")
    ):
        raise SetupError("Triton needs a Python with a shared libpython (on Debian: `apt install libpython3-dev`)")
    models = load_settings().models or shipped_models()
    engine_version = metadata.version("openvino")
    home = cache_folder().resolve() / f"triton-py{PYTHON}-openvino{engine_version}-onnxruntime{ONNX_RUNTIME}"
    home.parent.mkdir(parents=True, exist_ok=True)
    with (home.parent / "triton.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((home / "installed").exists() and (home / "bin" / "python").exists()):
            _install(home, f"openvino=={engine_version}")
    if arguments.install_only:
        return

    layout = home / "servers" / f"{arguments.host}-{arguments.port}"
    shutil.rmtree(layout, ignore_errors=True)
    _lay_out_backends(layout / "backends", home)
    _lay_out_models(layout / "models", models)
    environment = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "VIRTUAL_ENV")}
    for name, first in (("PATH", home / "bin"), ("LD_LIBRARY_PATH", sysconfig.get_config_var("LIBDIR"))):
        environment[name] = os.pathsep.join(filter(None, (str(first), environment.get(name))))
    program = str(_server_folder(home) / "bin" / "tritonserver")
    options = {
        "id": HASHING_SERVER,
        "model-repository": layout / "models",
        "backend-directory": layout / "backends",
        "allow-http": "false",
        "grpc-address": arguments.host,
        "grpc-port": arguments.port,
        "metrics-address": arguments.host,
        "metrics-port": arguments.metrics_port,
        "log-info": "false",
        "exit-timeout-secs": 5,
    }
    print(f"Starting Triton. Use it with LUNGSCREEN_TRITON_URL=127.0.0.1:{arguments.port}; Ctrl-C stops.", flush=True)
    os.execve(program, [program, *(f"--{name}={value}" for name, value in options.items())], environment)
