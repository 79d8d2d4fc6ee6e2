"""Builds tf's and Nav2's types into the environment of `./run`, whose ROS wheels lack them."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SOURCES = Path(__file__).parent
PACKAGES = ("tf2_msgs", "geographic_msgs", "nav2_msgs")
PACKAGE_XML = """<?xml version="1.0"?>
<package format="3">
  <name>{name}</name><version>0.0.0</version><description>Interfaces of ROS 2 Jazzy</description>
  <maintainer email="maintainers@firewalker.example">The firewalker maintainers</maintainer>
  <license>Apache-2.0</license>
  <member_of_group>rosidl_interface_packages</member_of_group>
</package>
"""


def build(package: str, folder: Path) -> None:
    """Generate one package in the scratch `folder`, and install it beside this Python."""
    source = folder / package
    shutil.copytree(SOURCES / package, source)
    shutil.copy(SOURCES / "CMakeLists.txt", source)
    (source / "package.xml").write_text(PACKAGE_XML.format(name=package))

    settings = {
        "PACKAGE": package,
        "CMAKE_INSTALL_PREFIX": sys.prefix,
        "CMAKE_C_COMPILER": shutil.which("gcc"),
        "CMAKE_CXX_COMPILER": shutil.which("g++"),
        "CMAKE_C_FLAGS": "-O1",
        "Python3_EXECUTABLE": sys.executable,
        "BUILD_TESTING": "OFF",
    }
    definitions = [f"-D{key}={value}" for key, value in settings.items()]
    objects = str(source / "build")
    cmake("-G", "Ninja", "-S", str(source), "-B", objects, *definitions)
    cmake("--build", objects, "--target", "install")


def cmake(*arguments: str) -> None:
    """Run CMake, and show its output only if it fails."""
    prefixes = {"AMENT_PREFIX_PATH": sys.prefix, "CMAKE_PREFIX_PATH": sys.prefix}
    done = subprocess.run(
        ["cmake", *arguments], env=os.environ | prefixes, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}{done.stderr[-3000:]}\nThe ROS interfaces did not build.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in PACKAGES:
            build(name, Path(scratch))
