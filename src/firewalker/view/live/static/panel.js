// Shows the parts of a frame that are text. Whatever comes from the robot stays plain text.

export const $ = (selector) => document.querySelector(selector);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function keyEntry([label, colour, symbol = "■"]) {
  const swatch = element("i", {}, symbol);
  swatch.style.color = colour;
  return element("span", {}, swatch, label);
}

/** For each part, the function that shows it. */
export const shows = {
  headline({ title, detail, tone }) {
    $("#title").textContent = title;
    $("#detail").textContent = detail;
    $("#top").className = tone;
    document.title = `${title} · firewalker`;
  },

  gauges(gauges) {
    const gauge = ([label, value, isWorrying]) =>
      element("div", { className: isWorrying ? "worrying" : "" }, element("small", {}, label), value);
    $("#gauges").replaceChildren(...gauges.map(gauge));
  },

  can({ release, resume, cancel, mission }) {
    $("#release").disabled = !release;
    $("#resume").hidden = !resume;
    $("#cancel").hidden = !cancel;
    $("#start").disabled = !mission;
    $("#mission-hint").hidden = !mission;
    if (!cancel) $("#question").hidden = true;
  },

  ground(ground) {
    $("#key").replaceChildren(...(ground?.key ?? []).map(keyEntry));
  },

  verdict(verdict) {
    $("#verdict").textContent = verdict;
  },

  findings(findings) {
    $("#findings").replaceChildren(...findings.map((text) => element("li", {}, text)));
  },

  nodes(nodes) {
    const line = ({ name, level, state, reason }) =>
      element("div", { className: `node ${level}` },
        element("i", {}, "●"), element("b", {}, name), ` ${state}`, element("span", {}, reason));
    $("#nodes").replaceChildren(...nodes.map(line));
  },

  curve(curve) {
    $("#training").hidden = !curve.length;
    if (!curve.length) return;
    const [episodes, latest] = curve.at(-1);
    const returns = curve.map((point) => point[1]);
    const low = Math.min(...returns);
    const range = Math.max(...returns) - low || 1;
    const points = curve.map(([at, value]) => `${(100 * at) / episodes},${100 - (100 * (value - low)) / range}`);
    $("#training polyline").setAttribute("points", points.join(" "));
    $("#training figcaption").textContent =
      `Trained for ${episodes.toLocaleString("en")} episodes; mean return ${returns[0].toFixed(2)} to ${latest.toFixed(2)}`;
  },

  settings({ switches, layers, posts, mapping }) {
    for (const [name, [value, options]] of Object.entries(switches)) {
      const all = new Set([...options, ...(value ? [value] : [])]);
      $(`#${name}`).replaceChildren(...[...all].map((option) => new Option(option)));
      Object.assign($(`#${name}`), { value, disabled: !value });
    }
    const box = ([name, checked]) => element("label", {}, element("input", { type: "checkbox", name, checked }), name);
    $("#layers").replaceChildren(...Object.entries(layers).map(box));
    $("#tap [value=post]").hidden = !posts;
    $("#explore-hint").textContent = mapping
      ? "Tap an area's corners, or none for 50 m around."
      : "To explore, start the stack with --mapping.";
  },
};
