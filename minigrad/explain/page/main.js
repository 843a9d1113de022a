// Where the reader is, the ways to move, and drawing the page for that place.

const state = { scene: MAIN.scene, index: 0, view: "Steps", head: 0 };
const VIEWS = { Steps: explain, "Gradient flow": gradientFlow, Attention: attentionView };
const currentStop = () => state.scene.stops[state.index];

function update(changes) {
  Object.assign(state, changes);
  const { scene } = state;
  state.index = Math.min(Math.max(state.index, 0), scene.stops.length - 1);
  const views = Object.keys(VIEWS).filter((view) => view !== "Attention" || scene.calls.some((call) => call.attention));
  if (!views.includes(state.view)) state.view = "Steps";
  const last = scene.stops.length - 1;
  const stop = scene.stops[state.view === "Steps" ? state.index : last];

  const path = [];
  for (let each = scene; each; each = each.parent) path.unshift(each);
  const crumb = (each, i) => html("button", { onclick: () => path.slice(i + 1).forEach(fold) }, titleOf(each));
  fill(
    byId("path"),
    between(path.map(crumb), () => html("span", "›")),
  );
  fill(
    byId("tabs"),
    views.map((view) => html("button", { "aria-pressed": view === state.view, onclick: () => update({ view }) }, view)),
  );

  Object.assign(byId("slider"), { max: last, value: state.index });
  const turn = scene.stops.findIndex((each) => each.phase === "turn");
  byId("slider").style.setProperty("--turn", `${turn < 0 ? 100 : (100 * turn) / last}%`);
  fill(byId("count"), `${state.index} / ${last}`);
  fill(byId("memory"), bytes(bytesHeld(scene.record, stop.time)));
  fill(byId("panel"), VIEWS[state.view](scene, stop));
  if (!("head" in changes)) byId("panel").scrollTop = 0;
  drawGraph(scene, stop);
}

const stepTo = (index) => update({ index, view: "Steps" });
const isGoingBack = () => !["start", "forward"].includes(currentStop().phase);

function visit(scene, box, phase) {
  const index = scene.stops.findIndex((stop) => stop.box === box && stop.phase === phase);
  update({ scene, view: "Steps", index: index < 0 ? scene.stops.findIndex((stop) => stop.box === box) : index });
}

// A click goes to a box's step, and a second click opens it.
function choose(box) {
  if (box === currentStop().box && state.view === "Steps") open(box);
  else if (box.calls.length) visit(state.scene, box, isGoingBack() ? "backward" : "forward");
  else stepTo(isGoingBack() ? Infinity : 0);
}

function open(box) {
  const fused = box?.calls.length === 1 && box.calls[0].definition;
  const scene = fused ? definitionOf(box.calls[0], state.scene) : box?.scene;
  if (scene)
    update({
      scene,
      view: "Steps",
      index: 1 + (isGoingBack() ? scene.stops.findIndex((stop) => stop.phase === "turn") : 0),
    });
}

function fold() {
  const { scene } = state;
  const box = scene.parent?.boxes.find((each) => each.calls.includes(scene.fused ?? scene.calls[0]));
  if (box) visit(scene.parent, box, isGoingBack() ? "backward" : "forward");
}

const KEYS = {
  ArrowRight: () => stepTo(state.index + 1),
  ArrowLeft: () => stepTo(state.index - 1),
  ArrowDown: () => open(currentStop().box),
  ArrowUp: fold,
  Home: () => stepTo(0),
  End: () => stepTo(Infinity),
};
Object.assign(KEYS, { PageDown: KEYS.ArrowRight, PageUp: KEYS.ArrowLeft }); // what a presenter's clicker sends

document.onkeydown = (event) => {
  if (!KEYS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  KEYS[event.key]();
};
byId("next").onclick = KEYS.ArrowRight;
byId("back").onclick = KEYS.ArrowLeft;
byId("slider").oninput = (event) => stepTo(Number(event.target.value));
window.onresize = () => update({ head: state.head });

let isDark = matchMedia("(prefers-color-scheme: dark)").matches;
byId("theme").onclick = () => {
  isDark = !isDark;
  document.documentElement.style.colorScheme = isDark ? "dark" : "light";
};

const firstOfEachKind = MARKS.filter((mark) => mark === MARKS.find((other) => other.label === mark.label));
fill(
  byId("alerts"),
  firstOfEachKind.map(({ call, phase, label }) =>
    html(
      "button",
      {
        onclick: () =>
          visit(
            call.scene,
            call.scene.boxes.find((box) => box.calls.includes(call)),
            phase,
          ),
      },
      `Go to the ${label}: ${call.lesson.title}, going ${phase}, at ${call.line.file}:${call.line.number} →`,
    ),
  ),
);
document.title = `Backpropagation through ${MAIN.scene.kind}`;
update({});
