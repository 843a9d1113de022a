// Drawing a tensor: as a number, a table of numbers, or a heat map.

const DATA = JSON.parse(byId("data").textContent);
const shared = (number) => (number === null ? null : DATA.shared[number]);

const sizeOf = (tensor) => tensor.shape.reduce((a, b) => a * b, 1);
const isScalar = (tensor) => sizeOf(tensor) === 1;
const shapeText = (shape) => `[${shape.join(", ")}]`;

function numberText(number, digits = 4) {
  const x = Number(number);
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "NaN" : x > 0 ? "∞" : "−∞";
  const rounded = Number(Number.isInteger(x) && Math.abs(x) < 1e6 ? x : x.toPrecision(digits));
  const isOrdinary = x === 0 || (Math.abs(x) >= 1e-3 && Math.abs(x) < 1e6);
  return (isOrdinary ? String(rounded) : x.toExponential(Math.max(1, digits - 2)).replace("+", "")).replaceAll(
    "-",
    "−",
  );
}

// The stored cells, row by row, and the largest finite size among them.
function cellsOf(tensor) {
  if (tensor.numbers) {
    const cells = tensor.numbers.map(Number);
    return [cells, Math.max(0, ...cells.filter(Number.isFinite).map(Math.abs))];
  }
  const special = { 127: NaN, 126: Infinity, "-126": -Infinity };
  const levels = Int8Array.from(atob(tensor.shades), (letter) => letter.charCodeAt(0));
  return [Array.from(levels, (level) => special[level] ?? (level / 125) * tensor.peak), tensor.peak];
}

// Zero is transparent, so one colouring serves both themes. Values and gradients each have a pair of hues.
const HUES = { value: ["47 111 235", "214 69 128"], grad: ["234 120 18", "18 158 140"] };

function colour(x, peak, role, strength = 1) {
  if (Number.isNaN(x)) return `rgb(235 20 20 / ${strength})`;
  if (!Number.isFinite(x)) return `rgb(128 128 128 / ${0.6 * strength})`;
  return `rgb(${HUES[role][x < 0 ? 1 : 0]} / ${(strength * Math.abs(x)) / (peak || 1)})`;
}

function paint(tensor, role) {
  const [[rows, columns], [cells, peak]] = [tensor.grid, cellsOf(tensor)];
  const canvas = html("canvas", { width: columns || 1, height: rows || 1 });
  const pen = canvas.getContext("2d", { willReadFrequently: true });
  cells.forEach((x, i) => {
    pen.fillStyle = colour(x, peak, role);
    pen.fillRect(i % columns, Math.floor(i / columns), 1, 1);
  });
  return canvas;
}

// `describe(row, column)` words the place of the cell under the pointer.
function heatMap(tensor, role, cell, describe = (row, column) => `row ${row}, column ${column}`) {
  const [[rows, columns], canvas] = [tensor.grid, paint(tensor, role)];
  canvas.style.width = `${columns * cell}rem`;
  canvas.style.height = `${rows * cell}rem`;
  canvas.onpointermove = (event) => {
    const row = Math.min(rows - 1, Math.floor((event.offsetY / canvas.clientHeight) * rows));
    const column = Math.min(columns - 1, Math.floor((event.offsetX / canvas.clientWidth) * columns));
    const x = cellsOf(tensor)[0][row * columns + column];
    canvas.title = `${describe(row, column)}: ${tensor.numbers ? numberText(x) : `about ${numberText(x, 2)}`}`;
  };
  return canvas;
}

function numberTable(tensor, role) {
  const [cells, peak] = cellsOf(tensor);
  const cell = (x) => html("span", { style: `background: ${colour(x, peak, role, 0.4)}`, title: x }, numberText(x, 3));
  return html("div.numbers", { style: `grid-template-columns: repeat(${tensor.grid[1]}, auto)` }, cells.map(cell));
}

// A tensor under a label. `role` is "value" or "grad".
function figure(label, tensor, role, hint) {
  const [[rows, columns], [nans, infinities]] = [tensor.grid, tensor.bad];
  const caption = html("figcaption", hint && html("small", hint), label);
  if (isScalar(tensor)) return html(`figure.${role}`, caption, html("div.scalar", numberText(tensor.numbers[0])));
  const isLegible = tensor.numbers && rows <= 8 && columns <= 5;
  const cell = Math.min(0.9, 7 / Math.max(rows, columns));
  return html(
    `figure.${role}`,
    caption,
    isLegible ? numberTable(tensor, role) : heatMap(tensor, role, cell),
    html("small", rows * columns < sizeOf(tensor) && "corner of ", shapeText(tensor.shape)),
    !isLegible && html("small", `rms ${numberText(tensor.rms, 3)}`),
    nans > 0 && html("small.bad", plural(nans, "NaN")),
    infinities > 0 && html("small", `${infinities} infinite`),
  );
}
