// Keeps the page current, and says so when it can't.
const refreshEvery = 15_000;
const patience = 20_000;
const main = document.querySelector("main");
const stale = document.querySelector("#stale");
let refreshedAt = new Date();
let timer;

function show(page) {
  document.title = page.title;
  const fresh = [...page.querySelector("#live").children];
  const live = document.querySelector("#live");
  if (fresh.length !== live.children.length) {
    live.replaceChildren(...fresh);
    return;
  }
  // A part that has not changed is left alone, with its focus and any selected text.
  [...live.children].forEach((part, i) => part.isEqualNode(fresh[i]) || part.replaceWith(fresh[i]));
}

// load returns why the page could not be refreshed, or "".
async function load() {
  try {
    const answer = await fetch(location.href, { headers: { Accept: "text/html" }, signal: AbortSignal.timeout(patience) });
    if (answer.status === 401) return "Your sign-in has ended. Reload the page to sign in again.";
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!page.querySelector("#live")) return `The answer had status ${answer.status}. Reload the page to read it.`;
    show(page);
    return "";
  } catch {
    return "The console does not answer. Check that teppi serve is running, and your connection to it.";
  }
}

async function refresh() {
  const trouble = await load();
  if (trouble) {
    document.title = "Out of date · Teppi";
    stale.querySelector("p").textContent = `It was last refreshed on ${refreshedAt.toLocaleString()}. ${trouble}`;
  } else {
    refreshedAt = new Date();
  }
  stale.hidden = !trouble;
  main.classList.toggle("stale", !!trouble);
  clearTimeout(timer);
  timer = setTimeout(refresh, refreshEvery);
}

timer = setTimeout(refresh, refreshEvery);
// Browsers slow the timers of a tab that is out of sight.
document.addEventListener("visibilitychange", () => document.hidden || refresh());
