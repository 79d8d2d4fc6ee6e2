"""How an earlier report or animation is recognised. This loads none of the drawing libraries."""

import struct

from firewalker.outputs import Kind, beginning_with, opening_of

TITLE_ENDING = ": firewalker report</title>"
FRAME_SIZE = (808, 396)
"""Width and height of the animation, in pixels."""

REPORT = Kind("a report", lambda file: TITLE_ENDING.encode() in opening_of(file)[:2000])
ANIMATION = beginning_with("an animation", b"GIF89a" + struct.pack("<HH", *FRAME_SIZE))
