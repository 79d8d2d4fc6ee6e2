"""One description of the package for both pip and colcon."""

from pathlib import Path

from setuptools import find_packages, setup

NODES = ("map_publisher", "grid_state", "planner", "gait_controller", "body", "viewer", "recorder")
NODES += ("localiser", "fire_mission", "virtual_fire")


def shared(*folders: str) -> list[tuple[str, list[str]]]:
    """Install the files below each folder under share/firewalker, where ROS looks for them."""
    files = (path for folder in folders for path in sorted(Path(folder).rglob("*.*")))
    return [
        (f"share/firewalker/{path.parent}", [str(path)]) for path in files if path.suffix != ".pyc"
    ]


setup(
    name="firewalker",
    version="0.1.0",
    description="A ROS 2 navigation stack for a six-legged forest fire-fighting robot",
    license="Apache-2.0",
    package_dir={"": "src"},
    packages=find_packages("src"),
    package_data={"firewalker": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/firewalker"]),
        ("share/firewalker", ["package.xml"]),
        *shared("launch", "config", "maps"),
    ],
    install_requires=[
        "numpy>=1.26",
        "numba>=0.59",
        "opencv-python-headless>=4.6",
        "scipy>=1.11",
        "rasterio>=1.3.9",
        "gtsam>=4.3; platform_system != 'Windows'",  # it has no wheel there
        "pillow>=10",
        "pydantic>=2.7",
        "pyyaml>=6",
        "safetensors>=0.4",
        "torch>=2.2",
        "gymnasium>=1.0",
        "matplotlib>=3.6",
        "tqdm>=4.66",
        "pyretechnics==2024.11.7",  # later releases pin NumPy, and then forbid commercial use
    ],
    extras_require={
        "mujoco": ["mujoco>=4.2"],
        # ROS 2 Jazzy as wheels, for x86-64 Linux. They would shadow a ROS of your own.
        "standalone": ["ros-rclpy[fastrtps]==7.1.6", "ros-common-interfaces==5.3.6", "mujoco>=4.2"],
        "view": ["viser==1.1.*", "mcap>=1.6", "rosbags>=0.11.9", "segno>=1.6"],
        "servos": ["dynamixel-sdk>=4.1", "pyserial>=3.5", "adafruit-circuitpython-pca9685>=3.4"],
        "onnx": ["onnxruntime>=1.17"],
        "geo": ["pyproj>=3.6", "shapely>=2.0", "laspy[lazrs]>=2.5"],
        "dask": ["dask[distributed]>=2024.1"],
    },
    entry_points={
        "console_scripts": [
            "firewalker = firewalker.cli.main:main",
            *(f"{node} = firewalker.ros.main:main" for node in NODES),
        ]
    },
)
