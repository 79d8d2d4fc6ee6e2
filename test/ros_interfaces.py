"""Generates tf2_msgs and nav2_msgs, once for each version of their field layouts."""

import ctypes
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

SOURCES = Path(__file__).parent / "ros" / "interfaces"
PACKAGE_XML = """<?xml version="1.0"?>
<package format="3">
  <name>{}</name><version>0.0.0</version><description>For tests</description>
  <maintainer email="maintainers@firewalker.example">The firewalker maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def install():
    """Make both packages importable here, and give the variables that do so for a child."""
    files = sorted(path for path in SOURCES.rglob("*") if path.is_file())
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in files)).hexdigest()[:12]
    prefix = Path(sys.prefix).parent / f"interfaces-{digest}"
    if not (prefix / "done").exists():
        for package in ("tf2_msgs", "nav2_msgs"):
            _build(package, prefix)
        (prefix / "done").touch()
    modules = str(next(prefix.glob("lib/python3*/site-packages")))
    sys.path.append(modules)
    # This process's search path is fixed, but a library that is already loaded is found by name.
    for library in 3 * sorted(prefix.glob("lib/*.so")):
        with suppress(OSError):  # it needs one that the next round will have
            ctypes.CDLL(library)
    libraries = f"{prefix}/lib:{os.environ['LD_LIBRARY_PATH']}"
    return {"PYTHONPATH": modules, "LD_LIBRARY_PATH": libraries}


def _build(package, prefix):
    with tempfile.TemporaryDirectory() as folder:
        source = Path(shutil.copytree(SOURCES / package, Path(folder) / package))
        shutil.copy(SOURCES / "CMakeLists.txt", source)
        (source / "package.xml").write_text(PACKAGE_XML.format(package))
        # The system's compiler must not load the environment's libraries.
        env = {k: v for k, v in os.environ.items() if "LD_LIBRARY" not in k and "WHEELS" not in k}
        env |= {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix}
        settings = {
            "PACKAGE": package,
            "CMAKE_INSTALL_PREFIX": prefix,
            "Python3_EXECUTABLE": sys.executable,
            "BUILD_TESTING": "OFF",
        }
        for step in (
            ["-S", source, "-B", "build", *(f"-D{key}={value}" for key, value in settings.items())],
            ["--build", "build", "--parallel", "2", "--target", "install"],
        ):
            done = subprocess.run(["cmake", *step], cwd=folder, env=env, capture_output=True)
            assert done.returncode == 0, done.stderr.decode()[-3000:]
