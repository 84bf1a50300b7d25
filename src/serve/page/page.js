// Text from a model or a file only ever goes into textContent or onto the canvas.
import { colorOf, draw, runsOf } from "./drawing.js";

const $ = (id) => document.getElementById(id);
let file = null;
let latestRequest = 0;

function say(message) {
  $("message").textContent = message;
  $("message").hidden = !message;
}

async function call(path, options = {}) {
  const headers = $("key").value ? { Authorization: `Bearer ${$("key").value}` } : {};
  const response = await fetch(path, { ...options, headers });
  if (response.status === 401) $("key-field").hidden = false;
  const json = await response.json();
  if (!response.ok) throw new Error(response.status === 401 ? "Enter this server's API key." : json.error);
  return { json, timing: response.headers.get("Server-Timing") };
}

const modelPath = () => `v1/models/${encodeURIComponent($("model").value)}`;

function predictPath() {
  const fields = [...document.querySelectorAll("[data-tasks]:not([hidden]) input")];
  const query = new URLSearchParams(fields.filter((f) => f.value).map((f) => [f.name, f.value]));
  return `${modelPath()}:predict${query.size ? `?${query}` : ""}`;
}

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

function showCommand() {
  const key = $("key-field").hidden ? "" : ' -H "Authorization: Bearer $INFERRY_API_KEY"';
  const url = new URL(predictPath(), location.href).href;
  $("curl").textContent = `curl${key} --data-binary ${shellWord(`@${file?.name ?? "cat.jpg"}`)} ${shellWord(url)}`;
  $("copy").textContent = "Copy";
}

function fill(list, rows) {
  list.replaceChildren(...rows.map(({ name, value = "", share = 0, color }) => {
    const item = document.createElement("li");
    for (const text of [name, value]) item.appendChild(document.createElement("span")).textContent = text;
    item.style.setProperty("--share", `${100 * Math.min(Math.max(share, 0), 1)}%`);
    if (color) item.style.setProperty("--color", color);
    return item;
  }));
}

function answerRows(result) {
  const scored = (name, score, color) => ({ name, value: score?.toFixed(3), share: score, color });
  if (result.classes) return result.classes.map((each) => scored(each.label, each.score));
  if (result.lines) return result.lines.map((line) => scored(line.text, line.score));
  if (result.objects) {
    const name = (each) => (each.classes?.length ? `${each.label}: ${each.classes[0].label}` : each.label);
    return result.objects.map((each) => scored(name(each), each.score, colorOf(each.id)));
  }
  if (result.segments) {
    return result.segments.map(({ id, label, mask }) => {
      const area = runsOf(mask).reduce((sum, run, i) => sum + (i % 2) * run, 0);
      const share = area / (mask.size[0] * mask.size[1]);
      return { name: label, value: `${(100 * share).toFixed(1)}%`, share, color: colorOf(id) };
    });
  }
  if (result.map) return [{ name: "Range", value: result.map.range.map((end) => end.toPrecision(4)).join(" to ") }];
  if (result.embedding) return [{ name: "Embedding", value: `${result.embedding.length} numbers` }];
  return [{ name: "The network's own outputs are in the JSON" }];
}

function timeRows(timing, roundTrip) {
  const stages = [...timing.matchAll(/(\w+);dur=([\d.]+)/g)].map(([, name, time]) => [name, Number(time)]);
  return [...stages, ["round trip", roundTrip]].map(([name, time]) => (
    { name, value: `${time.toFixed(2)} ms`, share: time / roundTrip }));
}

async function predict() {
  showCommand();
  if (!file) return;
  const request = ++latestRequest;
  const start = performance.now();
  $("answer-part").hidden = $("time-part").hidden = true;
  const outcome = await call(predictPath(), { method: "POST", body: file }).catch((error) => ({ error }));
  const roundTrip = performance.now() - start;
  // The server reads formats that a browser may not.
  const picture = await createImageBitmap(file).catch(() => null);
  if (request !== latestRequest) return;
  const result = outcome.json ?? {};
  $("hint").hidden = await draw($("canvas"), picture, result);
  if (outcome.error) throw outcome.error;
  const rows = answerRows(result);
  fill($("answer"), rows.length ? rows : [{ name: "Nothing was found" }]);
  fill($("times"), timeRows(outcome.timing, roundTrip));
  $("json").textContent = JSON.stringify(result, null, 1).slice(0, 100_000);
  $("answer-part").hidden = $("time-part").hidden = false;
}

async function chooseModel() {
  const { task } = (await call(modelPath())).json;
  for (const field of document.querySelectorAll("[data-tasks]"))
    field.hidden = !field.dataset.tasks.split(" ").includes(task);
  await predict();
}

async function listModels() {
  const { models } = (await call("v1/models")).json;
  if (!models.length) throw new Error("No model is loaded.");
  $("model").replaceChildren(...models.map((name) => new Option(name, name)));
  await chooseModel();
}

function attempt(action) {
  say("");
  action().catch((error) => say(error.message));
}

function take(files) {
  if (!files.length) return;
  [file] = files;
  attempt(predict);
}

async function copyCommand() {
  // Pages that came over plain HTTP from another machine have no clipboard API.
  getSelection().selectAllChildren($("curl"));
  await (navigator.clipboard?.writeText($("curl").textContent) ?? document.execCommand("copy"));
  $("copy").textContent = "Copied";
}

$("settings").onsubmit = document.ondragover = (event) => event.preventDefault();
$("settings").onchange = ({ target }) => attempt({ key: listModels, model: chooseModel }[target.id] ?? predict);
$("file").onchange = ({ target }) => take(target.files);
$("copy").onclick = () => attempt(copyCommand);
document.onpaste = (event) => take(event.clipboardData.files);
document.ondrop = (event) => {
  event.preventDefault();
  take(event.dataTransfer.files);
};
attempt(listModels);
