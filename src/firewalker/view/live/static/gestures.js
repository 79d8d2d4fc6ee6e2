// Tells a tap from a drag and a pinch, for a mouse and for fingers alike.

const TAP_SLOP_PX = 10;
const TAP_MS = 700;

/** `onDrag(dx, dy, factor, x, y)` gets each move, with the zoom about the point (x, y). */
export function onGestures(target, onTap, onDrag = () => {}) {
  const pointers = new Map();
  let tap = null;

  const centreAndSpread = () => {
    const [a, b = a] = pointers.values();
    return [(a.x + b.x) / 2, (a.y + b.y) / 2, Math.hypot(a.x - b.x, a.y - b.y) || 1];
  };
  const listen = (name, listener) => target.addEventListener(name, listener, { capture: true });

  listen("pointerdown", (event) => {
    if (event.isPrimary) pointers.clear();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    tap = pointers.size === 1 && event.button === 0 ? event : null;
    target.setPointerCapture?.(event.pointerId);
  });
  listen("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    if (tap && Math.hypot(event.clientX - tap.clientX, event.clientY - tap.clientY) < TAP_SLOP_PX) return;
    tap = null;
    const [oldX, oldY, oldSpread] = centreAndSpread();
    pointers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    const [x, y, spread] = centreAndSpread();
    onDrag(x - oldX, y - oldY, spread / oldSpread, x, y);
  });
  listen("pointerup", (event) => {
    if (tap && event.timeStamp - tap.timeStamp < TAP_MS) onTap(tap.clientX, tap.clientY);
    pointers.delete(event.pointerId);
    tap = null;
  });
  listen("pointercancel", (event) => {
    pointers.delete(event.pointerId);
    tap = null;
  });
}
