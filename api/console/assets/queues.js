// Adds a bar to River's pages. It leads from a job to its probe, and says when the sign-in has ended.
(() => {
  const bar = document.createElement("a");
  bar.id = "teppi-bar";
  bar.style.cssText = "position:fixed;right:1rem;bottom:1rem;z-index:100;max-width:calc(100vw - 2rem);padding:.6rem 1rem;" +
    "border-radius:8px;background:#2348c9;color:#fff;font-weight:600";
  document.body.append(bar);
  const say = (text, href) => Object.assign(bar, { textContent: text, href });
  let signedOut = false;
  let clickLost = false;

  function update() {
    const job = location.pathname.match(/^\/queues\/jobs\/(\d+)/);
    bar.role = signedOut ? "alert" : null;
    bar.style.background = signedOut ? "#b3231d" : "#2348c9";
    if (signedOut) {
      say(`Your sign-in has ended, so ${clickLost ? "your last click changed nothing" : "this page is out of date"}. Sign in again.`,
        location.href);
    } else if (job) {
      say("Open this job's probe", "/probes?q=" + job[1]);
    } else {
      say("Back to the console", "/");
    }
  }

  // River's pages fetch on every move and every click.
  const send = window.fetch;
  window.fetch = async (resource, options) => {
    const answer = await send(resource, options);
    signedOut = answer.status === 401;
    clickLost = signedOut && (clickLost || (options?.method ?? "GET").toUpperCase() !== "GET");
    update();
    return answer;
  };
  update();
})();
