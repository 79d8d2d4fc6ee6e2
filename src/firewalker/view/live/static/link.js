// The websocket to the viewer; link.py describes its messages. It reconnects by itself.

const SILENCE_MS = 1500;  // without a frame, after which the link counts as lost
const GIVE_UP_MS = 4000;  // after which the socket is replaced
const RETRY_MS = 500;

export class Link {
  /** `onFrame(parts, outbox, isFirst)` gets each frame, and `onLost()` each loss of the link. */
  constructor(onFrame, onLost) {
    this.isLive = false;
    this.onFrame = onFrame;
    this.onLost = onLost;
    this.seen = 0;
    this.connect();
    setInterval(() => this.watch(), 100);
  }

  /** Whether the request could be handed to the network. */
  send(request) {
    const isOpen = this.socket.readyState === WebSocket.OPEN;
    if (isOpen) this.socket.send(JSON.stringify({ ...request, seen: this.seen }));
    return isOpen;
  }

  connect() {
    const socket = new WebSocket(new URL("link", location.href).href.replace(/^http/, "ws"));
    let isFirst = true;
    this.socket = socket;
    this.heardAt = performance.now();
    socket.onmessage = (event) => {
      const frame = JSON.parse(event.data);
      this.seen = frame.sent;
      this.heardAt = performance.now();
      this.isLive = true;
      this.send({ do: "seen" });
      this.onFrame(frame.parts, frame.outbox, isFirst);
      isFirst = false;
    };
    socket.onclose = () => this.lose();
  }

  watch() {
    const silence = performance.now() - this.heardAt;
    if (silence > SILENCE_MS) this.lose();
    const isClosed = this.socket.readyState === WebSocket.CLOSED;
    if (silence > (isClosed ? RETRY_MS : GIVE_UP_MS)) {
      this.socket.onmessage = null;
      this.socket.onclose = null;
      this.socket.close();
      this.connect();
    }
  }

  lose() {
    if (!this.isLive) return;
    this.isLive = false;
    this.onLost();
  }
}
