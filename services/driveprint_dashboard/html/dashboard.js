// Fetches the view that the address names, patches it into the page, and posts forms.
const byId = (id) => document.getElementById(id);
const route = () => new URLSearchParams(location.hash.slice(1));
let key = document.body.dataset.key, shown = "", turn = 0, timer, toastTimer;

// Changes only what differs, so focus and typing survive. A node with another id is another thing.
function patch(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (!old.attributes) return old.data === fresh.data || (old.data = fresh.data);
  for (const name of old.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const children = [...fresh.childNodes], ids = new Set(children.map((child) => child.id));
  // A form that goes must not take with it what was typed in the next one.
  for (const child of [...old.children]) if (child.id && !ids.has(child.id)) child.remove();
  const olds = [...old.childNodes];
  children.forEach((child, i) => (olds[i] ? patch(olds[i], child) : old.append(child)));
  olds.slice(children.length).forEach((child) => child.remove());
}

// After a restart the key is made anew, as guard.py explains.
async function ask(path, options = {}, again = true) {
  const response = await fetch(`${path}?${route()}`, { ...options, headers: { "X-Driveprint-Key": key } });
  const boot = response.headers.get("X-Driveprint-Boot");
  if (boot && again) {
    const secret = new URLSearchParams(location.search).get("token") + boot;
    const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(secret));
    key = [...new Uint8Array(digest)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
    return ask(path, options, false);
  }
  if (!response.ok) throw new Error(await response.text());
  return response;
}

const explain = (error) => error.name === "Error" ? error.message : "Driveprint does not answer. Reconnecting…";

async function refresh() {
  clearTimeout(timer);
  if (document.hidden) return;
  const mine = ++turn;
  let trouble = "";
  try {
    const html = await (await ask("/view", { signal: AbortSignal.timeout(10_000) })).text();
    if (mine === turn && html !== shown) {
      const fresh = Object.assign(document.createElement("div"), { id: "view", innerHTML: html });
      patch(byId("view"), fresh);
      shown = html;
    }
  } catch (error) {
    trouble = explain(error);
  }
  if (mine !== turn) return;
  patch(byId("offline"), Object.assign(byId("offline").cloneNode(), { hidden: !trouble, textContent: trouble }));
  timer = setTimeout(refresh, trouble ? 1000 : document.querySelector("main").dataset.refresh);
}

function toast(text, className = "") {
  Object.assign(byId("toast"), { textContent: text, className });
  clearTimeout(toastTimer);
  if (text) toastTimer = setTimeout(toast, 8000, "");
}

async function post(path, body) {
  try {
    const { text, vehicle } = await (await ask(path, { method: "POST", body })).json();
    toast(text);
    if (vehicle) location.hash = new URLSearchParams({ view: "car", vehicle });
  } catch (error) {
    toast(explain(error), "failed");
  }
  refresh();
}

function confirmed(question) {
  const dialog = Object.assign(byId("confirm"), { returnValue: "" });
  byId("question").textContent = question;
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue)));
}

function upload(files) {
  const { limit, tooLarge } = byId("upload").dataset, body = new FormData();
  if (files.reduce((sum, file) => sum + file.size, 1000) > limit) return toast(tooLarge, "failed");
  files.forEach((file) => body.append("files", file));
  byId("upload").reset();
  toast("Reading the recording…");
  post("/upload", body);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method === "dialog") return;
  event.preventDefault();
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  if (!fields.has("do")) location.hash = new URLSearchParams([...fields].filter(([, value]) => value));
  else if (!form.dataset.confirm || (await confirmed(form.dataset.confirm))) post("/act", fields);
});
addEventListener("change", ({ target: { form } }) => form?.matches("[data-instant]") && form.requestSubmit());
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (event.dataTransfer.files.length) upload([...event.dataTransfer.files]);
});
byId("upload").onchange = (event) => upload([...event.target.files]);
addEventListener("hashchange", async ({ oldURL }) => {
  const before = new URLSearchParams(new URL(oldURL).hash.slice(1));
  await refresh();
  // Its fields then show the address, also after going back.
  document.querySelector("[data-instant]:not(:focus-within)")?.reset();
  if (["view", "trip", "page"].some((key) => before.get(key) !== route().get(key))) scrollTo(0, 0);
});
addEventListener("visibilitychange", refresh);
refresh();
