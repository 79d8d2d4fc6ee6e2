// The map from above, on a 2D canvas, which needs no GPU. Its parts come from top_view.py.

import { onGestures } from "./gestures.js";

const FOLLOW_SPAN_M = 8;
const MIN_ROBOT_PX = 13;  // its radius; on a large map it is drawn larger than it is
const BUTTONS_PX = 40;  // along the top, which the whole map keeps clear of
const MAX_PX_PER_M = 1500;
const DRAFT_COLOUR = "#8250df";

export class TopView {
  /** `onTap({points})` gets a tapped point, and `onPan()` is told when the user moves the view. */
  constructor(canvas, state, onTap, onPan) {
    this.canvas = canvas;
    this.state = state;
    this.centre = [0, 0];
    this.scale = 40;  // CSS pixels to a metre
    this.picture = null;
    const move = (dx, dy, factor, x, y) => {
      const held = this.toMap(x - dx, y - dy);
      this.scale = Math.min(Math.max(this.scale * factor, 0.2), MAX_PX_PER_M);
      const under = this.toMap(x, y);
      this.centre = this.centre.map((part, axis) => part + held[axis] - under[axis]);
      if (dx || dy || state.camera === "whole") onPan();
      this.update();
    };
    onGestures(canvas, (x, y) => onTap({ points: [this.toMap(x, y)] }), move);
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      move(0, 0, Math.exp(-event.deltaY / 500), event.clientX, event.clientY);
    });
    new ResizeObserver(() => this.update()).observe(canvas);
  }

  /** Frame the view anew for `state.camera`. */
  aim() {
    const side = Math.min(this.canvas.clientWidth, this.canvas.clientHeight);
    if (this.state.camera === "follow") this.scale = side / FOLLOW_SPAN_M;
    this.update();
  }

  /** Draw at the browser's next frame. */
  update() {
    this.load();
    this.request ??= requestAnimationFrame(() => {
      this.request = null;
      if (!this.canvas.hidden) this.draw();
    });
  }

  toMap(x, y) {
    const box = this.canvas.getBoundingClientRect();
    return [
      this.centre[0] + (x - box.left - box.width / 2) / this.scale,
      this.centre[1] - (y - box.top - box.height / 2) / this.scale,
    ];
  }

  toCanvas([x, y]) {
    return [
      this.width / 2 + (x - this.centre[0]) * this.scale,
      this.height / 2 - (y - this.centre[1]) * this.scale,
    ];
  }

  /** One picture at a time, and the old one stays up until the new one has come. */
  load() {
    const ground = this.state.ground;
    if (!ground || this.isLoading || this.picture?.ground.url === ground.url) return;
    const image = new Image();
    this.isLoading = true;
    image.onerror = () => setTimeout(() => (this.isLoading = false), 500);
    image.onload = () => {
      this.isLoading = false;
      this.picture = { image, ground };
      this.update();
    };
    image.src = ground.url;
  }

  draw() {
    const { canvas, state } = this;
    const ratio = Math.min(devicePixelRatio, 2);
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    const [width, height] = [this.width, this.height].map((side) => Math.round(ratio * side));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    const pen = (this.pen = canvas.getContext("2d"));
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    Object.assign(pen, { lineJoin: "round", lineCap: "round", textBaseline: "middle" });
    if (!state.ground) return;

    this.placeCamera();
    const colours = state.colours;
    this.drawGround();
    this.line([...state.trail, ...state.trail_end], colours.robot, 3);
    this.line(state.plan, colours.plan, 2, [6, 4]);
    pen.fillStyle = colours.scan;
    for (const point of state.scan) pen.fillRect(...this.toCanvas(point).map((part) => part - 1), 2, 2);
    if (state.mission) this.drawMission(state.mission);
    if (state.goal) this.marker(state.goal, colours.goal);
    if (state.jet && state.robot) this.line([state.robot.at, state.jet], colours.water, 4);
    if (state.robot) this.drawRobot(state.robot);
    this.line(state.isArea ? [...state.draft, ...state.draft.slice(0, 1)] : state.draft, DRAFT_COLOUR, 2);
    state.draft.forEach((point, index) => this.marker(point, DRAFT_COLOUR, index + 1));
    this.drawScaleBar();
  }

  placeCamera() {
    const { camera, robot, ground } = this.state;
    if (camera === "follow" && robot) this.centre = robot.at;
    if (camera !== "whole") return;
    const [[left, bottom], [right, top]] = ground.bounds;
    this.scale = 0.96 * Math.min(this.width / (right - left), (this.height - BUTTONS_PX) / (top - bottom));
    this.centre = [(left + right) / 2, (bottom + top + BUTTONS_PX / this.scale) / 2];
  }

  drawGround() {
    if (!this.picture) return;
    const { pen, picture } = this;
    const [x, y, yaw] = picture.ground.origin;
    const [width, height] = picture.ground.size.map((side) => side * this.scale);
    pen.save();
    pen.translate(...this.toCanvas([x, y]));
    pen.rotate(-yaw);
    pen.drawImage(picture.image, 0, -height, width, height);
    pen.restore();
  }

  drawMission({ base, area, findings }) {
    const goal = this.state.colours.goal;
    for (const ring of area) this.line(ring, goal, 2, [2, 5]);
    const [x, y] = this.toCanvas(base);
    this.pen.fillStyle = goal;
    this.pen.fillRect(x - 8, y - 8, 16, 16);
    findings.forEach(({ at, colour }, index) => {
      const [x, y] = this.toCanvas(at);
      const beside = [at[0] + 16 / this.scale, at[1] + 16 / this.scale];
      this.disc(x, y, 11, null, colour);  // a ring, which leaves the fire in sight
      this.marker(beside, colour, index + 1);
    });
  }

  drawRobot({ at, yaw, radius, error, hips, feet }) {
    const pen = this.pen;
    const colour = this.state.colours.robot;
    const scale = Math.max(this.scale, MIN_ROBOT_PX / radius);
    const [x, y] = this.toCanvas(at);
    this.disc(x, y, radius * scale + error * this.scale, `${colour}40`, null);
    this.disc(x, y, radius * scale, "#ffffffc0", colour);
    pen.save();
    pen.translate(x, y);
    pen.rotate(-yaw);
    pen.scale(scale, -scale);
    pen.beginPath();
    hips.forEach((hip, leg) => {
      pen.moveTo(...hip);
      pen.lineTo(...feet[leg]);
    });
    Object.assign(pen, { strokeStyle: "#333", lineWidth: Math.max(0.015, 1 / scale), fillStyle: colour });
    pen.stroke();
    pen.beginPath();
    for (const [ahead, left] of [[0.75, 0], [-0.45, 0.4], [-0.45, -0.4]]) pen.lineTo(ahead * radius, left * radius);
    pen.fill();
    pen.restore();
  }

  drawScaleBar() {
    const pen = this.pen;
    const power = 10 ** Math.floor(Math.log10(80 / this.scale));
    const metres = power * [5, 2, 1].find((step) => step * power * this.scale <= 80.01);
    pen.fillStyle = "#ffffffe0";
    pen.fillRect(4, 6, Math.max(metres * this.scale, 34) + 10, 28);
    Object.assign(pen, { fillStyle: "#1c1c1c", font: "12px system-ui", textAlign: "left" });
    pen.fillRect(9, 26, metres * this.scale, 3);
    pen.fillText(`${+metres.toPrecision(1)} m`, 9, 16);
  }

  line(points, colour, width, dashes = []) {
    const pen = this.pen;
    pen.beginPath();
    for (const point of points) pen.lineTo(...this.toCanvas(point));
    Object.assign(pen, { strokeStyle: colour, lineWidth: width });
    pen.setLineDash(dashes);
    pen.stroke();
    pen.setLineDash([]);
  }

  disc(x, y, radius, fill, stroke) {
    const pen = this.pen;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: fill, strokeStyle: stroke, lineWidth: 2 });
    if (fill) pen.fill();
    if (stroke) pen.stroke();
  }

  marker(point, colour, label = "") {
    const [x, y] = this.toCanvas(point);
    this.disc(x, y, 9, colour, "#fff");
    Object.assign(this.pen, { fillStyle: "#fff", font: "bold 11px system-ui", textAlign: "center" });
    this.pen.fillText(label, x, y + 0.5);
  }
}
