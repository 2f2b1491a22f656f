// Forms that answer in place, and progress that follows the server. The server renders everything shown.
//
// data-update="ID ..."  a form is sent in the background, and these regions of the answer replace the page's
// data-preview          and is also sent, without its button, whenever it changes
// data-live             a region is refreshed until the server no longer marks it

import { ask, enliven, pageOf, replaceRegion } from "./regions.js";

const POLL_MILLISECONDS = 500;
const RETRY_MILLISECONDS = 1500;
const FAULTS = "[aria-invalid], .fault[tabindex]";

function reveal(element) {
  for (let folded = element.closest("details"); folded; folded = folded.parentElement.closest("details")) folded.open = true;
}

async function save(response) {
  const link = document.createElement("a");
  link.download = decodeURIComponent(response.headers.get("Content-Disposition").split("UTF-8''")[1]);
  link.href = URL.createObjectURL(await response.blob());
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

async function refusal(response) {
  const isPage = response.headers.get("Content-Type").startsWith("text/html");
  return isPage ? (await pageOf(response)).querySelector("main [role=alert]").textContent : (await response.json()).detail;
}

async function send(form, button) {
  const turn = (form.turn = Symbol());
  const fields = new FormData(form, button);
  const body = form.enctype === "multipart/form-data" ? fields : new URLSearchParams(fields);
  const response = await ask(form.getAttribute("action"), { method: "POST", body });
  if (!response) return;
  if (response.redirected) return location.assign(response.url);
  const regions = form.dataset.update.split(" ");
  form.querySelectorAll(".refusal").forEach((shown) => shown.remove());
  if (response.headers.has("Content-Disposition")) return save(response);
  if (!response.ok) {
    const note = Object.assign(document.createElement("p"), { className: "refusal", role: "alert" });
    note.textContent = await refusal(response);
    return (button?.closest(".card") ?? form).append(note);
  }
  const page = await pageOf(response);
  if (turn !== form.turn) return; // a later change has overtaken this one
  const replaced = regions.map((id) => replaceRegion(id, page));
  const fault = form.querySelector(FAULTS);
  if (fault) reveal(fault);
  if (fault && button !== undefined) {
    fault.focus({ preventScroll: true });
    fault.scrollIntoView({ block: "center" }); // so that the message under the field is seen too
  }
  await Promise.all(replaced);
}

addEventListener("submit", async (event) => {
  const form = event.target;
  const declined = form.ariaBusy === "true" || (form.dataset.confirm && !confirm(form.dataset.confirm));
  if (declined || form.dataset.update) event.preventDefault();
  if (declined || !form.dataset.update) return;
  form.ariaBusy = "true";
  await send(form, event.submitter).finally(() => (form.ariaBusy = null));
});

addEventListener("change", ({ target }) => {
  const unticked = target.closest("[data-unticks]")?.dataset.unticks;
  if (unticked) document.getElementById(unticked).checked = false;
  if (target.dataset.submitUnless && target.files.length) {
    target.form.querySelector("output").value = target.files[0].name;
    if (!document.getElementById(target.dataset.submitUnless).open) target.form.requestSubmit();
  }
  if (target.form?.matches("[data-preview]")) send(target.form);
});

addEventListener("click", async (event) => {
  const { copy, done, fetch: answer } = event.target.dataset;
  if (copy) {
    getSelection().selectAllChildren(document.getElementById(copy));
    document.execCommand("copy"); // navigator.clipboard is absent over plain HTTP
    event.target.textContent = done;
  } else if (answer) {
    event.preventDefault();
    const [response, note] = [await ask(event.target.href), document.getElementById(answer)];
    note.hidden = response?.ok ?? true;
    if (response?.ok) await save(response);
    else if (response) note.textContent = await refusal(response);
  }
});

async function follow(id) {
  const started = performance.now();
  const response = document.hidden ? null : await ask(location.href);
  const page = response && response.status < 500 && (await pageOf(response).catch(() => null));
  if (!page) return setTimeout(follow, RETRY_MILLISECONDS, id);
  const ended = !page.getElementById(id)?.matches("[data-live]");
  // A list only has to show its last state. A job's page turns into its results.
  if (ended && (id === "progress" || !page.getElementById(id))) return location.reload();
  await replaceRegion(id, page).catch(reportError); // a figure that fails to load must not stop the progress
  // A long trace takes longer to send and draw, and is then asked for less often.
  if (!ended) setTimeout(follow, Math.max(POLL_MILLISECONDS, 3 * (performance.now() - started)), id);
}

// Going back, the browser restores the choices in a form, but not what followed from them.
addEventListener("pageshow", () => {
  const form = document.querySelector("[data-preview]");
  if (form && performance.getEntriesByType("navigation")[0].type === "back_forward") setTimeout(send, 0, form);
});

enliven(document);
const live = document.querySelector("[data-live]");
if (live) setTimeout(follow, POLL_MILLISECONDS, live.id);
// The server takes a moment to make Vega the first time, so it is asked for before any figure needs it.
fetch(document.documentElement.dataset.vega, { priority: "low" }).catch(() => null);
