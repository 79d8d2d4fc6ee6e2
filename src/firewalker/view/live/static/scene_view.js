// The 3D scene: viser's page in a frame, with its own panel hidden. Each tab aims its own camera.

import { onGestures } from "./gestures.js";

const FIELD_OF_VIEW_DEG = 46;
const MAX_POLAR_ANGLE = 1.45;  // radians from straight above
const MIN_HEIGHT_M = 0.15;  // of the camera, above the ground
const ONLY_THE_CANVAS = "body * { visibility: hidden !important } canvas { visibility: visible !important }";

/** What the browser draws 3D with; null if it cannot. */
export function renderer() {
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  const name = info ? gl.getParameter(info.UNMASKED_RENDERER_WEBGL) : "";
  gl?.getExtension("WEBGL_lose_context")?.loseContext();
  return gl && name;
}

export function hasGpu() {
  return !/swiftshader|llvmpipe|software/i.test(renderer() ?? "software");
}

export class SceneView {
  /** `onTap({ray})` gets a tap as a ray in the map's frame. */
  constructor(parent, state, onTap) {
    this.state = state;
    this.aimedAt = null;
    this.frame = Object.assign(document.createElement("iframe"), { src: "3d/", title: "The 3D scene" });
    this.frame.onload = () => {
      const inner = this.frame.contentWindow;
      const sheet = new inner.CSSStyleSheet();
      sheet.replaceSync(ONLY_THE_CANVAS);
      inner.document.adoptedStyleSheets = [sheet];
      onGestures(inner, (x, y) => this.viser && onTap({ ray: this.ray(x, y) }));
    };
    parent.prepend(this.frame);
  }

  close() {
    this.frame.remove();
  }

  /** viser's camera, its controls and its scene, once they exist. */
  get viser() {
    const viser = this.frame.contentWindow?.__viserMutable;
    return viser?.cameraControl && viser.nodeRefFromName["/map"] ? viser : null;
  }

  /** Frame the view anew for `state.camera`. */
  aim() {
    this.aimedAt = null;
    this.update();
  }

  update() {
    const { viser, state } = this;
    if (!viser || !state.ground) return;
    const controls = viser.cameraControl;
    const [[left, bottom], [right, top]] = state.ground.bounds;
    const span = Math.max(right - left, top - bottom);
    const isFollowing = state.camera === "follow" && state.robot;
    const [x, y] = isFollowing ? state.robot.at : [(left + right) / 2, (bottom + top) / 2];
    const z = this.groundAt(x, y);
    controls.maxPolarAngle = MAX_POLAR_ANGLE;

    // A map that grows must not keep resetting the user's camera.
    if (this.aimedAt === null || (!isFollowing && span > 2 * this.aimedAt)) {
      this.aimedAt = span;
      const camera = viser.camera;
      Object.assign(camera, { fov: FIELD_OF_VIEW_DEG, near: Math.max(0.05, span / 1000), far: Math.max(100, 20 * span) });
      camera.updateProjectionMatrix();
      const reach = span * Math.max(1, 1 / camera.aspect);
      const [dx, dy, dz] = isFollowing ? [-0.7, -1.7, 2.1] : [0, -0.75 * reach, 1.25 * reach];
      controls.setLookAt(...this.inScene(x + dx, y + dy, z + dz), ...this.inScene(x, y, z), false);
    } else if (isFollowing) {
      controls.moveTo(...this.inScene(x, y, z), true);
    }
    const eye = this.onMap(viser.camera.position.clone());
    const floor = this.groundAt(eye.x, eye.y) + MIN_HEIGHT_M;
    if (eye.z < floor) controls.setPosition(...this.inScene(eye.x, eye.y, floor), false);
  }

  ray(x, y) {
    const { camera, canvas } = this.viser;
    const box = canvas.getBoundingClientRect();
    const across = (2 * (x - box.left)) / box.width - 1;
    const up = 1 - (2 * (y - box.top)) / box.height;
    const eye = this.onMap(camera.position.clone());
    const ahead = this.onMap(camera.position.clone().set(across, up, 0.5).unproject(camera));
    return [eye.toArray(), ahead.sub(eye).toArray()];
  }

  groundAt(x, y) {
    const { bounds: [low, high], relief } = this.state.ground;
    const [col, row] = [x, y].map((part, axis) => {
      const share = (part - low[axis]) / (high[axis] - low[axis]);
      return Math.round(Math.min(Math.max(share, 0), 1) * (relief.length - 1));
    });
    return relief[row][col];
  }

  inScene(x, y, z) {
    const { camera, nodeRefFromName } = this.viser;
    return nodeRefFromName["/map"].localToWorld(camera.position.clone().set(x, y, z)).toArray();
  }

  onMap(vector) {
    return this.viser.nodeRefFromName["/map"].worldToLocal(vector);
  }
}
