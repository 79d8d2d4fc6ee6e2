// A stick that repeats its position while it is held, so that silence stops the robot.

const PERIOD_MS = 50;
const DEAD_ZONE = 0.12;

export class Stick {
  /** `mayDrive()` is asked at each touch. `send([up, left])` gets values from -1 to 1. */
  constructor(pad, mayDrive, send) {
    this.pad = pad;
    this.send = send;
    this.pointer = null;
    pad.addEventListener("pointerdown", (event) => {
      if (this.pointer !== null || !mayDrive()) return;
      this.pointer = event.pointerId;
      pad.setPointerCapture(event.pointerId);
      this.move(event);
      this.timer = setInterval(() => send(this.position), PERIOD_MS);
    });
    pad.addEventListener("pointermove", (event) => this.move(event));
    for (const name of ["pointerup", "pointercancel", "lostpointercapture"]) {
      pad.addEventListener(name, (event) => event.pointerId === this.pointer && this.letGo());
    }
    pad.addEventListener("contextmenu", (event) => event.preventDefault());
    addEventListener("blur", () => this.letGo());
    document.addEventListener("visibilitychange", () => this.letGo());
  }

  move(event) {
    if (event.pointerId !== this.pointer) return;
    const box = this.pad.getBoundingClientRect();
    const reach = 0.35 * box.width;
    const left = box.left + box.width / 2 - event.clientX;
    const up = box.top + box.height / 2 - event.clientY;
    const length = Math.max(Math.hypot(up, left), reach);
    this.position = [up / length, left / length].map((part) => (Math.abs(part) < DEAD_ZONE ? 0 : part));
    this.pad.firstChild.style.translate = `${(-reach * left) / length}px ${(-reach * up) / length}px`;
  }

  letGo() {
    if (this.pointer === null) return;
    this.pointer = null;
    clearInterval(this.timer);
    this.pad.firstChild.style.translate = "";
    this.send([0, 0]);
  }
}
