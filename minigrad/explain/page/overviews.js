// The views of a whole scene: how large the gradient is at each layer, and where attention looks.

function gradientFlow(scene) {
  const working = scene.boxes.filter((box) => box.calls.length);
  const isLayer = (box) => box.scene || markOf(box);
  const layers = (working.filter((box) => box.scene).length > 1 ? working.filter(isLayer) : working).map((box) => {
    const parameters = [...new Set(box.calls.flatMap((call) => call.inputs))].filter(
      (value) => isParameter(value) && value.grad,
    );
    return {
      box,
      result: box.value.grad && pooled([box.value.grad]),
      parameters: parameters.length ? pooled(parameters.map((value) => value.grad)) : null,
    };
  });
  const powers = layers
    .flatMap((layer) => [layer.result, layer.parameters])
    .filter((rms) => rms > 0)
    .map(Math.log10);
  const [low, high] = powers.length
    ? [Math.floor(Math.min(...powers) - 0.2), Math.ceil(Math.max(...powers) + 0.01)]
    : [-1, 1];
  const percent = (rms) => (rms > 0 ? (100 * (Math.log10(rms) - low)) / (high - low) : 0);
  const stride = Math.ceil((high - low) / 5);
  const ticks = Array.from({ length: Math.floor((high - low) / stride) + 1 }, (_, i) => low + i * stride);
  const draw = ({ box, result, parameters }) =>
    html(
      `button.layer.${markOf(box) ? "marked" : ""}`,
      { onclick: () => visit(scene, box, "backward") },
      html(
        "span.label",
        box.scene ? titleOf(box.scene) : nameOf(box.value),
        html("small", ` ${markOf(box)?.label ?? box.scene?.kind ?? box.calls[0].lesson.title}`),
      ),
      html(
        "span.track",
        html("span.bar", { style: `width: ${percent(result)}%` }),
        parameters > 0 &&
          html("span.dot", { style: `left: ${percent(parameters)}%`, title: numberText(parameters, 3) }),
      ),
      html("span.amount", result === null ? "none" : numberText(result, 2)),
    );
  const tick = (power) =>
    html("span", { style: `left: ${percent(10 ** power)}%` }, "10", html("sup", numberText(power)));
  return [
    heading("backward", "gradient flow", titleOf(scene)),
    note(
      "Bars are the typical size (rms) of the gradient at each layer's result, on a log scale; dots, that of its parameters. The gradient travels from the bottom up.",
    ),
    trend(layers.map((layer) => layer.result).filter((rms) => rms !== null)),
    html("div.flow", html("div.layer", html("span"), html("span.ticks", ticks.map(tick))), layers.map(draw)),
  ];
}

// The rms of several tensors taken together.
function pooled(tensors) {
  if (tensors.some((tensor) => tensor.bad[0] || tensor.bad[1])) return NaN;
  const count = tensors.reduce((sum, tensor) => sum + sizeOf(tensor), 0);
  return Math.hypot(...tensors.map((tensor) => tensor.rms * Math.sqrt(sizeOf(tensor) / count)));
}

function trend(sizes) {
  const ratio = sizes[0] / sizes.at(-1);
  if (sizes.length < 2 || !Number.isFinite(ratio)) return null;
  const verdict = ratio < 1e-3 ? "It vanishes. " : ratio > 1e3 ? "It explodes. " : "";
  return html(
    verdict ? "p.warning" : "p.note",
    `${verdict}At the first layer it is ${numberText(ratio, 2)} times its size at the last.`,
  );
}

function attentionView(scene) {
  const calls = scene.calls.filter((call) => call.attention);
  return [
    heading("forward", "attention", "Weights and their gradients"),
    note(
      "Each row is a query, and shows how it shares its attention among the keys. Beside it is how the loss would change with each weight: ",
      swatches("grad")[1],
      " marks where more attention would lower it.",
    ),
    calls.map((call) => attentionCard(call, true)),
  ];
}

// The chosen head of the first example. All the cards on the page show the same head.
function attentionCard(call, withGradients) {
  const { shape, weights, grads, queries, keys } = call.attention;
  const head = Math.min(state.head, weights.length - 1);
  const [rows, columns] = weights[head].grid;
  const cell = Math.min(1.5, Math.max(0.8, 13 / Math.max(rows, columns)));
  const label = (tokens, i) => (tokens ? tokens[i] : String(i));
  const axis = (side, tokens, count) =>
    html(
      `div.${side}`,
      Array.from({ length: count }, (_, i) =>
        html(
          tokens?.[i].length > 1 ? "span.word" : "span",
          tokens || count < 12 || i % 5 === 0 ? label(tokens, i) : "",
        ),
      ),
    );
  const map = (title, tensor, role) =>
    html(
      `figure.${role}`,
      html("figcaption", title),
      html(
        "div.attention",
        { style: `--cell: ${cell}rem` },
        html("span"),
        axis("keys", keys, columns),
        axis("queries", queries, rows),
        heatMap(tensor, role, cell, (query, key) => `${label(queries, query)} → ${label(keys, key)}`),
      ),
      html("small", `largest ${numberText(tensor.peak, 2)}`),
    );
  const choice = (_, i) =>
    html("button", { "aria-pressed": i === head, onclick: () => update({ head: i }) }, String(i));
  const isCut = rows < shape.at(-2) || columns < shape.at(-1) || weights.length < shape.at(-3);
  return html(
    "article",
    html(
      "h2",
      call.scene.name || nameOf(call.outputs[0]),
      html("small", ` ${isCut ? "corner of " : ""}${shapeText(shape)}`),
    ),
    weights.length > 1 && html("div.heads", html("small", shape.length > 3 ? "head" : "matrix"), weights.map(choice)),
    row(map("weights", weights[head], "value"), withGradients && grads && map("∂L/∂weights", grads[head], "grad")),
  );
}
