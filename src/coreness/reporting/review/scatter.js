// Up to a million dots on a canvas, which can be moved, zoomed and pointed at.

import { element } from "../pages/dom.js";

const EXTENT = 4096;
const MOST_ZOOM = 64;
const REACH = 14;
const ARROWS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

// `xs` and `ys` are by row. Each of `names` is a node to show at a row, if there is room for it.
export function scatter(rows, xs, ys, names, { onPick, onHover }) {
  const canvas = element("canvas", { tabindex: 0, role: "img", "aria-label": "Map of the set" });
  const node = element(
    "div",
    { class: "map" },
    canvas,
    names.map((own) => own.node),
  );
  const view = { x: EXTENT / 2, y: EXTENT / 2, zoom: 1, width: 0, height: 0 };
  const order = shuffled(rows.length);
  let colours = [];
  let frame = 0;

  // The map is stretched to fill the canvas.
  const unit = (length) => (0.92 * view.zoom * length) / EXTENT;
  const left = (row) => view.width / 2 + (xs[row] - view.x) * unit(view.width);
  const top = (row) => view.height / 2 + (ys[row] - view.y) * unit(view.height);

  // All dots have one size and lie in random order, so that no colour covers more than its share.
  function draw() {
    [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
    if (!view.width) return;
    const ratio = Math.min(devicePixelRatio, 2);
    const [width, height] = [view.width, view.height].map((length) => Math.round(length * ratio));
    Object.assign(canvas, { width, height });
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    const spacing = Math.sqrt((view.width * view.height * view.zoom) / rows.length);
    const radius = ratio * Math.min(4, Math.max(0.8, spacing / 7));
    const [edge, disc] = [Math.ceil(radius), discOffsets(radius, width)];
    for (const place of order) {
      const x = Math.round(left(rows[place]) * ratio);
      const y = Math.round(top(rows[place]) * ratio);
      if (x < edge || y < edge || x >= width - edge || y >= height - edge) continue;
      for (const offset of disc) pixels[y * width + x + offset] = colours[place];
    }
    canvas.getContext("2d").putImageData(image, 0, 0);
    node.classList.toggle("zoomed", view.zoom > 1);
    placeNames();
  }

  function placeNames() {
    const taken = [];
    for (const { row, node: name } of names) {
      const [x, y, half] = [left(row), top(row), 8 + 3.3 * Math.min(name.textContent.length, 22)];
      const inside = x > 0 && x < view.width && y > 0 && y < view.height;
      const clash = (own) => Math.abs(own.x - x) < own.half + half && Math.abs(own.y - y) < 17;
      name.hidden = !inside || taken.some(clash);
      if (!name.hidden) taken.push({ x, y, half });
      const shifted = Math.min(Math.max(x, half), view.width - half);
      name.style.cssText = `left:${(100 * shifted) / view.width}%;top:${(100 * y) / view.height}%`;
    }
  }

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(draw);
  }

  function move(dx, dy) {
    const half = EXTENT / 2 / view.zoom;
    const within = (value) => Math.min(Math.max(value, half), EXTENT - half);
    view.x = within(view.x - dx / unit(view.width));
    view.y = within(view.y - dy / unit(view.height));
    redraw();
  }

  // The point at (x, y) stays where it is.
  function zoom(factor, x = view.width / 2, y = view.height / 2) {
    const before = view.zoom;
    view.zoom = Math.min(Math.max(before * factor, 1), MOST_ZOOM);
    const growth = view.zoom / before - 1;
    move((view.width / 2 - x) * growth, (view.height / 2 - y) * growth);
  }

  function nearest(x, y, reach) {
    let [found, least] = [null, reach ** 2];
    for (const row of rows) {
      const square = (left(row) - x) ** 2 + (top(row) - y) ** 2;
      if (square < least) [found, least] = [row, square];
    }
    return found;
  }

  function pick(x, y, reach) {
    const row = nearest(x, y, reach);
    if (row !== null) onPick(row);
  }

  let drag = null;
  let hovered = null;
  const hover = (row) => {
    if (row !== hovered) onHover(row);
    hovered = row;
  };
  canvas.onpointerdown = (event) => {
    drag = { x: event.clientX, y: event.clientY, length: 0 };
    canvas.setPointerCapture(event.pointerId);
  };
  canvas.onpointermove = (event) => {
    if (!drag || !event.buttons) return hover(nearest(event.offsetX, event.offsetY, REACH));
    const [dx, dy] = [event.clientX - drag.x, event.clientY - drag.y];
    drag = { x: event.clientX, y: event.clientY, length: drag.length + Math.hypot(dx, dy) };
    move(dx, dy);
  };
  canvas.onpointerleave = () => hover(null);
  canvas.onclick = (event) => {
    if (!(drag?.length > 5)) pick(event.offsetX, event.offsetY, REACH);
    drag = null;
  };
  canvas.onwheel = (event) => {
    // A plain wheel scrolls the page, until the map has been zoomed. A pinch comes with Control.
    if (!event.ctrlKey && view.zoom === 1) return;
    event.preventDefault();
    zoom(event.deltaY < 0 ? 1.2 : 1 / 1.2, event.offsetX, event.offsetY);
  };
  canvas.onkeydown = (event) => {
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (ARROWS[event.key]) move(...ARROWS[event.key].map((sign) => 40 * sign));
    else if (factor) zoom(factor);
    else if (event.key === "Enter") pick(view.width / 2, view.height / 2, Infinity);
    else return;
    event.preventDefault();
  };
  new ResizeObserver(draw).observe(canvas);

  // `cssColours` has one such as "#2f7bf5" or "#8591a299" for each of `rows`.
  function paint(cssColours) {
    const packed = new Map([...new Set(cssColours)].map((colour) => [colour, asPixel(colour)]));
    colours = cssColours.map((colour) => packed.get(colour));
    draw();
  }

  return { node, paint, zoom };
}

function asPixel(colour) {
  const channels = colour.match(/\w\w/g).map((digits) => Number.parseInt(digits, 16));
  return new Uint32Array(Uint8Array.of(...channels, 255).slice(0, 4).buffer)[0];
}

function discOffsets(radius, width) {
  const offsets = [];
  for (let y = -Math.ceil(radius); y <= radius; y++) {
    for (let x = -Math.ceil(radius); x <= radius; x++) {
      if (x * x + y * y <= radius * radius + 0.5) offsets.push(y * width + x);
    }
  }
  return offsets;
}

function shuffled(count) {
  const order = new Uint32Array(count);
  for (let place = 0; place < count; place++) {
    const other = Math.floor(Math.random() * (place + 1));
    order[place] = order[other];
    order[other] = place;
  }
  return order;
}
