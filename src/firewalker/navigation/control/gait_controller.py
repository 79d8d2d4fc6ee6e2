"""The gait controller: the motion controller's velocity, walked by a locomotion."""

from dataclasses import replace

from firewalker.errors import BadInput
from firewalker.hexapod.body_poser import NEUTRAL, BodyPoser
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.locomotion import STILL, GaitState, Locomotion, LocomotionOptions
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.control.motion_controller import MotionController, MotionOptions
from firewalker.navigation.control.stop_conditions import (
    BodyReport,
    Clocks,
    body_stop_reason,
    starting,
)
from firewalker.navigation.status import GaitStatus, StopCause, WalkState
from firewalker.sensors.proprioception import Proprioception
from firewalker.transform import Transform

_SITTING = StopReason(StopCause.SITTING, "The parameter 'sit' is set.")


class ControllerOptions(LocomotionOptions, MotionOptions):
    """How the robot walks, and when it stops."""


class GaitController:
    """The node `gait_controller` and the stack in one process both feed this object.

    The pose, scans, the plan and `cmd_vel` go to `motion`, and other nodes' heartbeats to
    `stop_conditions`. It commands nothing until it has been told where the joints are.
    """

    def __init__(
        self, hexapod: Hexapod, locomotion: Locomotion, options: ControllerOptions, started: Clocks
    ) -> None:
        self.locomotion = locomotion
        self.motion = MotionController(hexapod, options, started)
        self.stop_conditions = self.motion.stop_conditions
        self._poser = BodyPoser(hexapod)
        self._gait_angles: Floats | None = None
        self.configure(options)

    @property
    def status(self) -> GaitStatus:
        """For `gait_status`."""
        status = self.motion.status
        if self.is_scaling_cmd_vel and (legs := self.locomotion.state):
            reason = f"cmd_vel is beyond the legs, and scaled down to {legs.scaled_to:.0%}."
            return replace(status, reason=reason)
        return status

    @property
    def is_scaling_cmd_vel(self) -> bool:
        """Whether `cmd_vel` asks for more than the legs can do."""
        if self.motion.status.state is not WalkState.BY_HAND:
            return False
        legs = self.locomotion.state
        return legs is not None and legs.scaled_to < 0.99

    def configure(self, options: ControllerOptions) -> None:
        """Take changed settings."""
        self._options = options
        self.motion.configure(options)
        self.locomotion.configure(options)

    def on_body_status(self, body: BodyReport) -> None:
        """A body that has stopped following our commands has moved the legs itself."""
        before = self.stop_conditions.body
        self.stop_conditions.body = body
        was_following = before and before.follows_commands and self.locomotion.state
        if not body.accepts_commands or (was_following and not body.follows_commands):
            self._interrupt(body_stop_reason(body))

    def pose_body(self, pose: Transform) -> None:
        """Hold the body at this offset from its usual place, until the robot is to walk or sit."""
        if self._gait_angles is None or self.stop_conditions.forbids_any_motion:
            raise BadInput("body_pose needs a robot that stands, armed, by one of our gaits.")
        self._poser.wanted = pose

    def on_clock_jump(self) -> None:
        """The clock has gone back, as it does when a simulator is restarted."""
        self._interrupt(StopReason(StopCause.CLOCK, "The clock jumped back."))

    def step(self, now: Clocks, senses: Proprioception) -> Floats | None:
        """The joint angles in radians for this control period; None commands no joints."""
        if senses.attitude is not None:
            self.stop_conditions.on_tilt(senses.attitude.tilt, now)
        legs = self.locomotion.state or self._take_over(senses)
        if legs is None:
            self.motion.step(now, GaitState(0.0), [starting("joint_states")])
            return None
        poser = self._poser
        may_pose = poser.is_posing or (legs.ready and not legs.stepping)
        if poser.is_posing:
            legs = legs._replace(ready=False)
        velocity = self.motion.step(now, legs, [_SITTING] if self._options.sit else ())
        if velocity != STILL or self.motion.status.state is WalkState.WALKING or self._options.sit:
            poser.wanted = NEUTRAL
        elif poser.wanted != poser.pose and self.stop_conditions.forbids_any_motion:
            poser.wanted = poser.pose
        if may_pose and self._gait_angles is not None and not poser.is_idle:
            return poser.step(self._gait_angles)  # the gait waits, so it does not level the tilt
        self._gait_angles = self.locomotion.step(velocity, senses, self.motion.is_settling)
        return self._gait_angles

    def _take_over(self, senses: Proprioception) -> GaitState | None:
        body = self.stop_conditions.body
        if senses.angles is not None and (body is None or body.accepts_commands):
            self.locomotion.take_over(senses.angles)
        return self.locomotion.state

    def _interrupt(self, stop_reason: StopReason) -> None:
        """Cancel the motion request, and start again from the measured joints."""
        self.stop_conditions.interrupt(stop_reason)
        self.locomotion.release()
        self._poser.reset()
        self._gait_angles = None
