// Keeps the page fresh without losing the reader's place, and says so when it cannot.
const EVERY_MILLISECONDS = 10_000;

function inUse() {
  return !getSelection().isCollapsed || document.querySelector("main :is(input, select):focus");
}

function replace(old, fresh) {
  for (const { id } of old.querySelectorAll("details[open]")) {
    fresh.querySelector(`#${CSS.escape(id)}`)?.setAttribute("open", "");
  }
  for (const { id, value } of old.querySelectorAll("select")) {
    const same = fresh.querySelector(`#${CSS.escape(id)}`);
    if (same) same.value = value;
  }
  old.replaceWith(fresh);
}

async function refresh() {
  if (document.hidden) return;
  try {
    const reply = await fetch(location.href, { signal: AbortSignal.timeout(30_000) });
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    const fresh = page.querySelector("main#content");
    if (!fresh) throw new Error("A proxy answered in place of the page");
    document.body.classList.remove("cut-off");
    document.title = page.title;
    if (!inUse()) replace(document.querySelector("main"), fresh);
  } catch {
    document.body.classList.add("cut-off");
  }
}

setInterval(refresh, EVERY_MILLISECONDS);
document.addEventListener("visibilitychange", refresh);
