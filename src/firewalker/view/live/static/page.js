// Wires the page: frames go to the panel and the view, and taps and buttons go to the link.
// The tool, the camera and the points being drawn belong to this tab alone.

import { Link } from "./link.js";
import { $, shows } from "./panel.js";
import { SceneView, hasGpu, renderer } from "./scene_view.js";
import { Stick } from "./stick.js";
import { TopView } from "./top_view.js";

const NOTICE_MS = 6000;
const MIN_SPAN_TO_FOLLOW_M = { top: 40, scene: 15 };
const LINK_LOST = {
  title: "Link lost",
  detail: "The robot cannot be heard, and may still be walking. Trying again.",
  tone: "danger",
};
const STOP_IS_OWED = "Stop has not reached the robot. Use the switch on the robot.";
const TAP_HINTS = {
  goal: "Drag to move the map, and pinch or scroll to zoom.",
  place: "Tap where it stands, and then a point that it faces.",
  obstacle: "The robot keeps off a drawn obstacle.",
  post: "A post is on no map, so the lidar has to find it.",
};
const DRAWING_TABS = { patrol: "pick_waypoint", mapping: "pick", mission: "pick" };

const state = { camera: null, tab: "go", draft: [], can: {} };
const link = new Link(onFrame, onLost);
const topView = new TopView($("#map"), state, onTap, () => setCamera("free"));
const stick = new Stick($("#stick"), mayDrive, (position) =>
  link.send({ do: "stick", stick: position, mode: $("#stick-mode").value }));
let sceneView = null;
let noticeTimer = null;
let owesStop = false;  // from a touch on Stop until the robot is seen to have stopped

function onFrame(parts, outbox, isFirst) {
  if (parts.ended) {
    state.ended = parts.ended;
    return onLost();
  }
  const wasUnlinked = document.body.classList.contains("unlinked");
  Object.assign(state, parts, { ended: null });
  document.body.classList.remove("unlinked");
  for (const [name, show] of Object.entries(shows)) {
    if (name in parts || wasUnlinked) show(state[name]);
  }
  if (isFirst && sceneView) showScene(true);  // it may be another stack's
  if (state.ground && !state.camera) chooseFirstView();
  if (state.mission && !state.hasShownMission) showMission();
  if (!state.can.move) owesStop = false;
  if (owesStop && (wasUnlinked || isFirst)) link.send({ do: "stop" });
  for (const { notice, question, request, picked } of outbox) {
    if (notice) notify(notice);
    if (question) ask(question, request);
    if (picked) addPoint(picked);
  }
  if (wasUnlinked || parts.can || parts.settings) showDraft();
  if (Object.keys(parts).length || sceneView) (sceneView ?? topView).update();
}

function onLost() {
  document.body.classList.add("unlinked");
  stick.letGo();
  shows.headline(state.ended ?? LINK_LOST);
  shows.can({});
  shows.gauges([]);
  shows.nodes([]);
  if (owesStop) notify(STOP_IS_OWED);
}

function stop() {
  stick.letGo();
  link.send({ do: "stop" });
  owesStop = !state.ended;
  if (!link.isLive || state.ended) notify(STOP_IS_OWED);
}

function send(request) {
  if (link.isLive) link.send(request);
  else notify("There is no link, so that was not done.");
}

function notify(text) {
  Object.assign($("#notice"), { textContent: text, hidden: false });
  clearTimeout(noticeTimer);
  noticeTimer = setTimeout(() => ($("#notice").hidden = true), NOTICE_MS);
}

function ask(question, request) {
  const box = $("#question");
  const askedAt = performance.now();
  box.firstElementChild.textContent = question;
  box.hidden = false;
  $("#yes").onclick = () => {
    if (performance.now() - askedAt < 400) return;  // the second half of a double tap
    box.hidden = true;
    send(request);
  };
  setTimeout(() => (box.hidden ||= box.askedAt === askedAt), 2 * NOTICE_MS);
  box.askedAt = askedAt;
}

function mayDrive() {
  if (state.can.cancel || !state.can.move) send({ do: "take_over" });
  return link.isLive && !state.can.cancel && state.can.move;
}

function onTap(where) {
  const tool = $("#tap").value;
  $("#notice").hidden = true;
  if (state.tab in DRAWING_TABS) send({ do: DRAWING_TABS[state.tab], ...where });
  else if (state.tab !== "drive") send({ do: tool === "place" ? "pick" : tool, ...where });
}

function addPoint(point) {
  state.draft.push(point);
  if (!(state.tab in DRAWING_TABS) && state.draft.length === 2) {
    send({ do: "place", points: state.draft });
    $("#tap").value = "goal";
    state.draft = [];
  }
  showDraft();
}

function showDraft() {
  const isAllowed = { patrol: true, explore: state.settings?.mapping, search_area: state.can.mission };
  for (const button of document.querySelectorAll("[data-draft]")) {
    button.disabled = state.draft.length < +button.dataset.least || !isAllowed[button.dataset.draft];
  }
  for (const button of document.querySelectorAll(".undo")) button.disabled = !state.draft.length;
  $("#tap-hint").textContent = TAP_HINTS[$("#tap").value];
  if (state.draft.length && sceneView) showScene(false);  // only the view from above draws them
  topView.update();
}

function openTab(name) {
  Object.assign(state, { tab: name, draft: [], isArea: name !== "patrol" });
  for (const tab of $("#tabs").children) tab.ariaPressed = String(tab.dataset.tab === name);
  for (const pane of document.querySelectorAll("[data-pane]")) pane.hidden = pane.dataset.pane !== name;
  showDraft();
}

function setCamera(camera) {
  state.camera = camera;
  for (const name of ["whole", "follow"]) $(`#${name}`).ariaPressed = String(name === camera);
  if (camera !== "free") (sceneView ?? topView).aim();
}

function showScene(isWanted) {
  sceneView?.close();
  sceneView = isWanted ? new SceneView($("#view"), state, onTap) : null;
  $("#map").hidden = isWanted;
  $("#dimension").ariaPressed = String(isWanted);
  if (state.camera) setCamera(state.camera === "free" ? "whole" : state.camera);
}

function showKey(isWanted) {
  $("#key").hidden = !isWanted;
  $("#show-key").ariaPressed = String(isWanted);
}

function chooseFirstView() {
  const [[left, bottom], [right, top]] = state.ground.bounds;
  const wantsScene = !state.mission && matchMedia("(pointer: fine) and (min-width: 900px)").matches && hasGpu();
  const limit = MIN_SPAN_TO_FOLLOW_M[wantsScene ? "scene" : "top"];
  state.camera = Math.max(right - left, top - bottom) > limit ? "follow" : "whole";
  showScene(wantsScene);
}

function showMission() {
  state.hasShownMission = true;
  showKey(true);
  if (state.tab === "go") openTab("mission");
  if (state.ground) setCamera("whole");
}

// Stop acts on the touch itself. A click with no pointer comes from the keyboard.
$("#stop").onpointerdown = stop;
$("#stop").onclick = (event) => event.detail || stop();
$("#no").onclick = () => ($("#question").hidden = true);
$("#whole").onclick = () => setCamera("whole");
$("#follow").onclick = () => setCamera("follow");
$("#dimension").onclick = () =>
  sceneView || renderer() !== null ? showScene(!sceneView) : notify("This browser has no WebGL, which 3D needs.");
$("#show-key").onclick = () => showKey($("#key").hidden);
$("#tap").onchange = () => openTab("go");
$("#layers").onchange = ({ target }) => send({ do: "show", name: target.name, value: target.checked });
for (const name of ["planner", "gait"]) {
  $(`#${name}`).onchange = ({ target }) => {
    send({ do: "set", name, value: target.value });
    target.value = state.settings.switches[name][0];  // until the node has taken it
  };
}
document.addEventListener("click", ({ target }) => {
  const { tab, do: action, draft } = target.dataset;
  if (tab) openTab(tab);
  if (action) send({ do: action });
  if (draft) send({ do: draft, points: state.draft, laps: Math.max(Math.round($("#laps").value), 1) });
  if (draft === "search_area") state.draft = [];
  if (target.matches(".undo")) state.draft.pop();
  showDraft();
});
openTab("go");
