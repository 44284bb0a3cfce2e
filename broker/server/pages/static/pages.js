// Every page works without this script. It shows results as they arrive and progress as it is made.

const POLL_MILLISECONDS = 500;

// The server sends each ranking so far as a <template>, followed by this element.
customElements.define("results-so-far", class extends HTMLElement {
  connectedCallback() {
    document.getElementById("so-far").replaceChildren(this.previousElementSibling.content);
  }
});

async function followProgress() {
  const shown = document.querySelector("[data-live]");
  if (!shown) return;
  const html = await fetch(location.href).then((reply) => reply.status < 429 && reply.text()).catch(() => null);
  if (html) {  // else the server is busy or restarting
    const fresh = new DOMParser().parseFromString(html, "text/html").querySelector("[data-live]");
    if (!fresh) return finish(shown);
    fresh.querySelector("noscript").remove();
    shown.replaceChildren(...fresh.childNodes);
  }
  setTimeout(followProgress, POLL_MILLISECONDS);
}

// A reload must not throw away what the visitor has begun to fill in.
function finish(notice) {
  if (!document.querySelector("details[open] form, :checked:not(option), main input:focus")) return location.reload();
  const link = Object.assign(document.createElement("a"), { href: "", textContent: "Show the result" });
  notice.replaceChildren("Finished.", link);
}

function start() {
  document.getElementById("so-far")?.remove();
  for (const button of document.querySelectorAll("[data-back]")) {
    button.hidden = history.length < 2;
    button.addEventListener("click", () => history.back());
  }
  setTimeout(followProgress, POLL_MILLISECONDS);
}

if (document.readyState === "loading") addEventListener("DOMContentLoaded", start);
else start();

addEventListener("keydown", (event) => {
  const box = document.querySelector("input[type=search]");
  if (event.key !== "/" || !box || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  box.focus();
  box.select();
});

// A slow form shows that it is at work, and a second click does not send it twice.
addEventListener("submit", (event) => {
  const form = event.target;
  if (form.ariaBusy) event.preventDefault();
  else if (form.method === "post") form.ariaBusy = "true";
});

addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
