// The panel that explains one stop.

const nameOf = (value) => nameIn(state.scene, value);
const named = (value) => html("var", nameOf(value));
const gradName = (value) => `∂L/∂${nameOf(value)}`;
const sign = (text) => html("span.sign", text);
const row = (...parts) => html("div.row", parts);
const note = (...parts) => html("p.note", parts);
const valueFigure = (value, hint) => figure(nameOf(value), value.data, "value", hint);
const gradFigure = (value, hint) => value.grad && figure(gradName(value), value.grad, "grad", hint);
const heading = (phase, label, ...title) => html(`hgroup.${phase}`, html("p", label), html("h1", title));
const MOST_FIGURES = 8;

function some(items, draw) {
  const rest = items.length - MOST_FIGURES;
  return [items.slice(0, MOST_FIGURES).map(draw), rest > 0 && html("small", `and ${rest} more`)];
}

function explain(scene, stop) {
  if (!stop.box) return { start: explainStart, turn: explainTurn, end: explainEnd }[stop.phase](scene, stop);
  if (stop.box.calls.length > 1) return explainModule(stop.box.scene, stop);
  const [call] = stop.box.calls;
  const equation = [
    listed(call.outputs.slice(0, 4).map(nameOf)),
    call.outputs.length > 4 && ", …",
    ` = ${call.lesson.title}`,
  ];
  const { file, number, before, running, after } = call.line;
  const [summary, ...derivation] = call.lesson.formula.split("\n\n");
  return [
    heading(
      stop.phase,
      stop.phase,
      equation,
      "(",
      listed(call.inputs.slice(0, 4).map(nameOf)),
      call.inputs.length > 4 && ", …",
      ")",
    ),
    MARKS.filter((mark) => mark.call === call && mark.phase === stop.phase).map((mark) => html("p.warning", mark.text)),
    html(
      "div.line",
      html("code", before, html(`mark.${stop.phase}`, running), after),
      html("small", `${file}:${number}`),
    ),
    html("p.formula", summary.replaceAll("\n", " "), html("small", ` ${call.options}`)),
    stop.phase === "backward" &&
      derivation.map((text) => html("p.derivation", text.replace(/(?<=^\S.*)\n(?=\S)/gm, " "))),
    openButton(stop.box),
    call.attention && attentionCard(call, stop.phase === "backward"),
    stop.phase === "forward" ? explainForward(call) : explainBackward(call),
  ];
}

function openButton(box) {
  if (box.calls.length > 1)
    return html("button.open", { onclick: () => open(box) }, `Open its ${box.calls.length} ops`, html("kbd", "↓"));
  return (
    box.calls[0].definition &&
    html("button.open", { onclick: () => open(box) }, "Open its definition", html("kbd", "↓"))
  );
}

const source = (call, method) => html("div.source", code(call.lesson.methods[method]), html("small", call.lesson.file));

function explainForward(call) {
  const inputs = some(call.inputs, (value, i) => valueFigure(value, call.roles[i]));
  const kept = [...call.saved.map(named), call.scratch > 0 && `${bytes(call.scratch)} of its own working`].filter(
    Boolean,
  );
  return [
    html(
      "article",
      row(
        inputs,
        sign("→"),
        some(call.outputs, (value) => valueFigure(value, "out")),
      ),
      source(call, "forward"),
    ),
    html(
      "p.note.held",
      kept.length
        ? ["Saves ", listed(kept), " until the gradient comes back."]
        : "Saves nothing: its rule reads no value.",
    ),
    call.backward === Infinity && note("No gradient will come back through this op."),
  ];
}

function explainBackward(call) {
  const [out] = call.outputs;
  const count = out.sends.length;
  const freed = call.saved.filter((value) => !isHeld(value, call.backward)).map(named);
  const stillHeld = call.saved.filter((value) => isHeld(value, call.backward)).map(named);
  if (call.scratch) freed.push(`${bytes(call.scratch)} of working`);
  const shown = call.sends.slice(0, MOST_FIGURES);
  return [
    count > 1 &&
      note(
        count === 2 ? "Both uses of " : `All ${count} uses of `,
        named(out),
        " have reported, so its gradient is complete and this op can take its turn.",
      ),
    call.outputs.some((value) => value.hooked) &&
      note("A hook saw the upstream gradient first, and may have changed it."),
    some(call.sends, (send) =>
      explainSend(send, !shown.slice(shown.indexOf(send) + 1).some((later) => later.rule === send.rule)),
    ),
    freed.length + stillHeld.length > 0 &&
      html(
        "p.note.held",
        freed.length > 0 && ["Frees its saved ", listed(freed), ". "],
        stillHeld.length > 0 && ["Another op still holds ", listed(stillHeld), "."],
      ),
  ];
}

// The chain rule for one input: upstream gradient, local rule, contribution; then the sums that the walk does.
function explainSend(send, withSource) {
  const { call, to } = send;
  const upstream = some(call.outputs, (value) => gradFigure(value, "upstream"));
  const middle = send.local
    ? [sign("×"), figure(`∂${nameOf(call.outputs[0])}/∂${nameOf(to)}`, send.local, "value", "local")]
    : send.rule !== "backward" &&
      send.reads.length > 0 && [sign("with"), some(send.reads, (value) => valueFigure(value, "saved"))];
  const wasBroadcast = String(send.returned.shape) !== String(to.data.shape);
  const contribution = figure(
    to.sends.length > 1 ? `to ${gradName(to)}` : gradName(to),
    send.contribution,
    "grad",
    "contribution",
  );
  const returned = () => figure("for each copy", send.returned, "grad", "from the rule");
  return html(
    "article",
    html(
      "h2",
      "To ",
      named(to),
      nameOf(to) !== call.roles[send.place] && html("small", ` the op's ${call.roles[send.place]}`),
    ),
    row(upstream, middle, html("div.row", sign(send.local ? "=" : "→"), wasBroadcast ? returned() : contribution)),
    withSource && source(call, send.rule),
    wasBroadcast && [
      note(
        named(to),
        ` was broadcast from ${shapeText(to.data.shape)} to ${shapeText(send.returned.shape)}. Every copy is a use, so they add up.`,
      ),
      row(returned(), sign(broadcastSum(send)), contribution),
    ],
    to.sends.length > 1 && explainTally(send),
  );
}

function broadcastSum({ returned, to }) {
  const padded = [...Array(returned.shape.length - to.data.shape.length).fill(0), ...to.data.shape];
  const axes = returned.shape.flatMap((length, axis) => (length === padded[axis] ? [] : [axis]));
  return [html("b", "Σ"), html("small", `${axes.length > 1 ? "axes" : "axis"} ${axes.join(", ")}`)];
}

// A tensor with several uses waits for all of them: the reason for the walk's order.
function explainTally(send) {
  const { to } = send;
  const index = to.sends.indexOf(send);
  const missing = to.sends.slice(index + 1);
  const users = [...new Set(missing.map((later) => later.call.outputs[0]))];
  const waiting = [
    `This is ${index + 1} of ${to.sends.length} contributions: `,
    named(to),
    " must wait for ",
    listed(users.slice(0, 3).map(named)),
    users.length > 3 && " and others",
    ". ",
    to.maker !== null &&
      "Sent on now, its gradient would be incomplete. That is why the walk goes in topological order.",
  ];
  return html(
    "div.tally",
    index > 0 &&
      row(
        figure("so far", to.sends[index - 1].total, "grad"),
        sign("+"),
        figure("this one", send.contribution, "grad"),
        html("div.row", sign("="), figure(missing.length ? "new total" : gradName(to), send.total, "grad")),
      ),
    note(
      missing.length
        ? waiting
        : [`That was the last of ${to.sends.length} contributions, so ${gradName(to)} is complete.`],
    ),
  );
}

const inputsOf = (scene) => scene.given.filter((value) => !isParameter(value) && value.kind !== "constant");

function explainModule(module, stop) {
  const parameters = module.given.filter(isParameter);
  const soFar = (value) => {
    const [grad, count] = [gradientAt(module.record, value, stop.time), arrived(value, stop.time).length];
    return (
      grad &&
      figure(
        gradName(value),
        grad,
        "grad",
        count < value.sends.length ? `${count} of ${value.sends.length} so far` : "complete",
      )
    );
  };
  const figures =
    stop.phase === "forward"
      ? [
          some(inputsOf(module), (value) => valueFigure(value, "in")),
          sign("→"),
          some(module.outputs, (value) => valueFigure(value, "out")),
        ]
      : [some(module.outputs, (value) => gradFigure(value, "upstream")), sign("→"), some(inputsOf(module), soFar)];
  const count = parameters.reduce((sum, value) => sum + sizeOf(value.data), 0);
  return [
    heading(stop.phase, stop.phase, titleOf(module), html("small", ` ${module.kind}`)),
    MARKS.filter((mark) => module.calls.includes(mark.call))
      .slice(0, 1)
      .map((mark) => html("p.warning", `The ${mark.label} is inside.`)),
    note(`A folded module, with ${plural(count, "parameter")}.`),
    html("article", row(figures)),
    openButton(stop.box),
    module.calls
      .filter((call) => call.attention)
      .slice(0, 2)
      .map((call) => attentionCard(call, stop.phase === "backward")),
  ];
}

function explainStart(scene) {
  const key = (letter, action) =>
    html(
      "li",
      letter.split(" ").map((each) => html("kbd", each)),
      action,
    );
  return [
    heading("forward", "start", scene.fused ? `${scene.kind}, by its definition` : titleOf(scene)),
    note(
      scene.fused
        ? "The engine ran this as one fused op. Here the same inputs, and the same upstream gradient, go through the primitives that define it."
        : `${plural(scene.calls.length, "op")} will compute ${scene.outputs.map(nameOf).join(", ")}, each saving what its rule will need. Then the gradient comes back through them, last op first.`,
    ),
    inputsOf(scene).length > 0 && html("article", row(some(inputsOf(scene), (value) => valueFigure(value)))),
    html(
      "ul.keys",
      key("← →", "step"),
      key("↓", "open a module or fused op"),
      key("↑", "fold it again"),
      key("Home End", "jump"),
    ),
    note(
      "In a heat map, ",
      swatches("value"),
      " are positive and negative values, and ",
      swatches("grad"),
      " gradients. The number beside a thumbnail is the tensor's typical size, its root mean square (rms).",
    ),
  ];
}

const swatches = (role) => [1, -1].map((x) => html("span.swatch", { style: `background: ${colour(x, 1, role)}` }));

function explainTurn(scene) {
  const [out] = scene.outputs;
  return [
    heading("backward", "the turn", scene.parent ? "The gradient arrives" : "Start from ∂L/∂L = 1"),
    note(
      scene.parent
        ? "The rest of the graph has run forward and back, and hands over the gradient of this part's result."
        : [
            named(out),
            " is the loss. Nudge it, and the loss moves by just as much. From here each op turns the gradient of its result into gradients for its inputs.",
          ],
    ),
    html("article", row(some(scene.outputs, (value) => [valueFigure(value), gradFigure(value)]))),
    note(
      "The youngest op goes first. Whatever used a tensor is younger than it, so every gradient is complete before it is passed on.",
    ),
  ];
}

function explainEnd(scene, stop) {
  const reached = scene.given.filter((value) => value.grad);
  const draw = (value) => {
    const isComplete = arrived(value, stop.time).length === value.sends.length;
    const grad = gradientAt(scene.record, value, stop.time);
    return grad && figure(gradName(value), grad, "grad", !isComplete && "so far");
  };
  return [
    heading("backward", "done", scene.parent ? "What this part sends back" : "The gradients"),
    note(
      scene.parent
        ? "The walk goes on outside."
        : "These are what backward() adds to each leaf's .grad: how fast L grows as each number is nudged up.",
    ),
    html("article", row(some(reached, draw))),
    scene.parent && html("button.open", { onclick: fold }, "Fold it again", html("kbd", "↑")),
  ];
}
