"""Draws joints.png: the joints' positive directions, and the pose that calibration asks for."""

import cmath
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import LEGS

RED = "#c7170f"
GREY = "#555a60"


def line(axes, points, **style):
    axes.plot(np.real(points), np.imag(points), **style)


def label(axes, point, text, **style):
    axes.text(point.real, point.imag, text, ha="center", va="center", **style)


def turn(axes, centre, radius, start):
    """An arrow that runs counter-clockwise about `centre`, from the direction `start`."""
    arc = centre + radius * np.exp(1j * (start + np.linspace(0, 0.6, 12)))
    line(axes, arc[:-1], color=RED)
    ends = [(point.real, point.imag) for point in arc[[-1, -3]]]
    axes.annotate("", *ends, arrowprops={"arrowstyle": "-|>", "color": RED, "shrinkB": 0})


def from_above(axes, legs):
    """With the front toward the top of the page."""
    hips = 1j * legs.hips
    outline = hips[[0, 1, 2, 5, 4, 3]]
    axes.fill(outline.real, outline.imag, color="#e4e6e9")
    for name, hip, outward in zip(LEGS, hips, 1j * legs.outward, strict=True):
        joints = hip + outward * np.cumsum([0, legs.coxa, legs.femur])
        line(axes, joints, color=GREY, marker="o", linewidth=3)
        turn(axes, hip, 0.085, cmath.phase(outward))
        label(
            axes,
            joints[-1] + (0.025j if outward.imag > 0.1 or name == "left_middle" else -0.025j),
            name,
        )
    label(axes, 0.02j, "↑\nfront, +x")
    axes.set_title("From above: each coxa at 0, and its positive way")


def from_the_side(axes, legs):
    knee = legs.coxa + legs.femur
    foot = knee - 1j * legs.tibia
    axes.fill([-0.07, 0, 0, -0.07], [-0.025, -0.025, 0.025, 0.025], color="#e4e6e9")
    line(axes, [0, legs.coxa, knee, foot], color=GREY, marker="o", linewidth=3)
    line(axes, [-0.04j, 0.04j], color=GREY, linestyle=":")
    turn(axes, legs.coxa, 0.05, 0.0)
    turn(axes, knee, 0.08, -np.pi / 2)
    label(axes, -0.035 + 0j, "chassis")
    label(axes, 0.048j, "coxa's axis")
    label(axes, legs.coxa + 0.035 - 0.012j, "femur, level")
    label(axes, knee - 0.035 - 0.07j, "tibia,\nstraight down")
    label(axes, knee - 0.005 + 0.04j, "+ lifts the knee", color=RED)
    label(axes, knee + 0.04 - 0.1j, "+ swings the\nfoot out", color=RED)
    axes.set_xlim(-0.08, 0.2)
    axes.set_ylim(-0.15, 0.06)
    axes.set_title("From the side: the calibration pose")


figure, panels = plt.subplots(1, 2, figsize=(10, 4.4), layout="constrained")
for draw, panel in zip((from_above, from_the_side), panels, strict=True):
    draw(panel, Hexapod.load("phantomx").legs)
    panel.set_aspect("equal")
    panel.axis("off")
panels[0].margins(0.1)
figure.savefig(Path(__file__).with_name("joints.png"), dpi=90)
