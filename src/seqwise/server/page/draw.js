// Results as elements. Text only ever goes in as text nodes.

export function make(name, { style = {}, ...properties } = {}, ...children) {
  const element = Object.assign(document.createElement(name), properties);
  for (const [key, value] of Object.entries(style)) element.style.setProperty(key, value);
  element.append(...children.flat(Infinity).filter((child) => child !== null && child !== undefined));
  return element;
}

export const answer = (...children) => make("p", { className: "answer" }, children);
export const note = (text) => make("p", { className: "note" }, text);
export const percent = (chance) => `${(100 * chance).toFixed(1)}%`;
export const unknown = (words) => (words?.length ? note(`Not known: ${words.join(" ")}`) : null);

export function bars(rows, format = percent) {
  const cells = rows.map(([label, value]) => [
    make("span", {}, label),
    make("progress", { value, ariaLabel: label }),
    make("span", {}, format(value)),
  ]);
  return make("div", { className: "bars" }, cells);
}

// Offsets count code points, which JavaScript's own indices do not.
export function marked(text, marks) {
  const characters = [...text];
  const parts = [];
  let at = 0;
  for (const { start, end, label, title, hue, strength } of marks) {
    const style = { "--hue": hue, "--strength": strength };
    const inside = [characters.slice(start, end).join(""), label && make("small", {}, label)];
    parts.push(characters.slice(at, start).join(""), make("mark", { style, title }, inside));
    at = end;
  }
  return answer(parts, characters.slice(at).join(""));
}

const hues = new Map();

// Each new label turns on by the golden angle, which keeps any few of them far apart.
export function hueOf(label) {
  if (!hues.has(label)) hues.set(label, (340 + 137.5 * hues.size) % 360);
  return hues.get(label);
}

export function heatMap({ input, output, weights }) {
  const head = make("tr", {}, make("th"), input.map((token) => make("th", {}, make("span", {}, token))));
  const shaded = (weight) => make("td", { style: { "--strength": weight }, title: percent(weight) });
  const rows = weights.map((row, step) => make("tr", {}, make("th", {}, output[step]), row.map(shaded)));
  return make("table", { className: "heat" }, make("thead", {}, head), make("tbody", {}, rows));
}

export function pianoRoll({ notes, steps }) {
  const pitches = notes.map(([, , pitch]) => pitch);
  const highest = Math.max(60, ...pitches) + 1;
  const canvas = make("canvas", { width: steps, height: highest - Math.min(60, ...pitches) + 2 });
  const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "rgb(60 130 220)" });
  for (const [start, end, pitch] of notes) pen.fillRect(start, highest - pitch, end - start, 1);
  return canvas;
}
