// A card for each model, with the forms that its task needs.
import { answer, bars, heatMap, hueOf, make, marked, note, percent, pianoRoll, unknown } from "./draw.js";
import { play, record, wavFile } from "./sound.js";

let token = sessionStorage.token ?? "";

async function call(path, body) {
  const isJson = body && !(body instanceof FormData);
  const headers = { ...(token && { Authorization: `Bearer ${token}` }), ...(isJson && { "Content-Type": "application/json" }) };
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body: isJson ? JSON.stringify(body) : body });
  const content = await response.json().catch(() => ({ detail: response.statusText }));
  if (!response.ok) throw Object.assign(new Error(content.detail), { status: response.status });
  return content;
}

const DRAW = {
  tag: ({ text, entities }) => [
    marked(text, entities.map((one) => ({ ...one, title: percent(one.confidence), hue: hueOf(one.label), strength: 0.35 }))),
    entities.length ? null : note("Nothing was found."),
  ],
  classify: ({ probabilities, explanation }, text) => [
    explanation && marked(text, explanation.map(shadedBy(explanation))),
    bars(Object.entries(probabilities).sort((a, b) => b[1] - a[1]).slice(0, 8)),
  ],
  lm: (one) => [answer(`Perplexity ${one.perplexity?.toFixed(1) ?? "of an empty text: none"}`), unknown(one.unknown)],
  translate: (one) => [answer(one.text), unknown(one.unknown), one.attention && heatMap(one.attention)],
  caption: ({ text }, file) => [make("img", { src: URL.createObjectURL(file), alt: text }), answer(text)],
  transcribe: ({ text }) => (text ? answer(text) : note("No speech was heard.")),
  wake: ({ detections }) => (detections.length ? detections.map(detected) : note("The phrase was not heard.")),
};
const OPTIONS = { classify: { explain: true }, translate: { attention: true } };

const detected = ({ time, confidence }) => answer(`Heard at ${time.toFixed(1)} s (${percent(confidence)})`);

function shadedBy(explanation) {
  const largest = Math.max(1e-6, ...explanation.map(({ weight }) => Math.abs(weight)));
  return ({ start, end, weight }) => ({
    start, end, title: weight.toFixed(2), hue: weight > 0 ? 28 : 215, strength: (0.5 * Math.abs(weight)) / largest,
  });
}

class Card {
  constructor({ name, task, reads }) {
    Object.assign(this, { task, path: `models/${encodeURIComponent(name)}`, output: make("output") });
    const forms = { embed: () => this.wordForms(), music: () => this.tuneForm() }[task]?.()
      ?? (["text", "series"].includes(reads) ? this.textForm(reads) : this.fileForm(reads));
    this.element = make("section", { id: name }, make("h2", {}, `${name} `, make("small", {}, task)), forms, this.output);
  }

  async show(work) {
    try {
      const shown = await work();
      if (shown) this.output.replaceChildren(...make("div", {}, shown).childNodes);
    } catch (error) {
      this.output.replaceChildren(make("p", { className: "error" }, error.message));
    }
  }

  async post(route, body) {
    return (await call(`${this.path}/${route}`, body)).results;
  }

  button(label, work) {
    const onclick = async (event) => {
      event.preventDefault();
      button.disabled = true;
      await this.show(() => work(button));
      button.disabled = false;
    };
    const button = make("button", { onclick }, label);
    return button;
  }

  textForm(reads) {
    const hint = reads === "text" ? "Type a text" : "A step on each line, with its channels separated by commas";
    const text = make("textarea", { rows: 2, placeholder: hint, ariaLabel: hint });
    const steps = () => text.value.trim().split("\n").map((line) => line.trim().split(/[\s,;]+/).map(number));
    const predict = async () => {
      const request = reads === "text" ? { inputs: [text.value], ...OPTIONS[this.task] } : { inputs: [steps()] };
      return DRAW[this.task]((await this.post("predict", request))[0], text.value);
    };
    if (this.task !== "lm") return make("form", {}, text, this.button("Run", predict));
    const [label, temperature] = temperatureField();
    const write = async () => (await this.post("sample", { prefix: text.value, temperature: temperature() })).map((one) => answer(one));
    return make("form", {}, text, this.button("Continue", write), this.button("Score", predict), label);
  }

  fileForm(reads) {
    const predict = async (file) => {
      const body = new FormData();
      body.append("files", file);
      return DRAW[this.task]((await this.post("predict", body))[0], file);
    };
    const accept = { sound: "audio/*,video/*", picture: "image/*", video: "video/*" }[reads];
    const onchange = ({ target }) => target.files.length && this.show(() => predict(target.files[0]));
    const live = this.task === "wake" ? this.listenButton() : reads === "sound" ? this.recordButton(predict) : null;
    return make("form", {}, live, make("input", { type: "file", accept, onchange, ariaLabel: `A ${reads}` }));
  }

  // A button that starts something, and then stops it. `start` gives the function that stops.
  toggle(label, start) {
    let stop;
    return this.button(label, async (button) => {
      const stopping = stop;
      stop = stopping ? null : await start(button);
      button.textContent = stop ? "Stop" : label;
      return stopping?.();
    });
  }

  recordButton(predict) {
    return this.toggle("Record", async () => {
      const chunks = [];
      const stop = await record((chunk) => chunks.push(chunk));
      return () => stop() ?? predict(wavFile(chunks));
    });
  }

  listenButton() {
    return this.toggle("Listen", async () => {
      let socket;
      const stop = await record((chunk) => socket?.readyState === WebSocket.OPEN && socket.send(chunk));
      const meter = make("progress", { value: 0, ariaLabel: "Confidence" });
      this.output.replaceChildren(meter);
      socket = new WebSocket(new URL(`${this.path}/listen?token=${encodeURIComponent(token)}`, location.href.replace("http", "ws")));
      socket.onmessage = ({ data }) => {
        const { confidence, detections } = JSON.parse(data);
        meter.value = Math.max(confidence, 0.85 * meter.value); // It falls slowly enough to be seen.
        meter.after(...detections.map(detected));
        this.output.children[6]?.remove();
      };
      socket.onclose = () => meter.after(make("p", { className: "error" }, "The connection was lost."));
      return () => {
        stop();
        socket.onclose = null;
        socket.close();
      };
    });
  }

  wordForms() {
    const [word, a, b, c] = ["A word", "man", "king", "woman"].map((hint) => make("input", { placeholder: hint, ariaLabel: hint }));
    const nearest = (route, fields) => async () => {
      const request = Object.fromEntries(Object.entries(fields).map(([key, field]) => [key, field.value.trim()]));
      const found = await this.post(route, { ...request, count: 6 });
      return bars(found.map((one) => [one.word, one.similarity]), (value) => value.toFixed(2));
    };
    return [
      make("form", {}, word, this.button("Similar", nearest("similar", { word }))),
      make("form", {}, a, "is to", b, "as", c, this.button("is to…", nearest("analogy", { a, b, c }))),
    ];
  }

  tuneForm() {
    const [label, temperature] = temperatureField();
    const compose = async () => {
      const [tune] = await this.post("sample", { length: 128, temperature: temperature() });
      return [pianoRoll(tune), this.button("Play", () => play(tune))];
    };
    return make("form", {}, this.button("Compose", compose), label);
  }
}

function number(text) {
  if (Number.isNaN(Number(text))) throw new Error(`"${text}" is not a number.`);
  return Number(text);
}

function temperatureField() {
  const field = make("input", { type: "number", value: 0.8, min: 0, step: 0.1 });
  return [make("label", {}, "Temperature", field), () => Number(field.value)];
}

async function start() {
  const main = document.querySelector("main");
  try {
    main.replaceChildren(...(await call("models")).map((model) => new Card(model).element));
  } catch (error) {
    const field = make("input", { type: "password", placeholder: "Token", ariaLabel: "Token" });
    const onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.token = token = field.value.trim();
      start();
    };
    const reason = error.status !== 401 ? error.message : token ? "That token is wrong." : "This server needs its token.";
    main.replaceChildren(make("section", {}, reason, make("form", { onsubmit }, field, make("button", {}, "Open"))));
  }
}

start();
