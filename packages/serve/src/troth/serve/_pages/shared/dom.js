// Text is only ever added as text, so nothing that a model or a person wrote becomes markup.
function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat().filter((child) => child != null && child !== false));
  return element;
}

const byId = (id) => document.getElementById(id);
const boot = JSON.parse(byId("boot").textContent);
const button = (label, onclick, look) => el("button", { type: "button", class: look, onclick }, label);
const faultLine = () => el("p", { class: "fault", role: "alert" });

function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
}

function announce(text) {
  byId("announcer").textContent = text;
}

// crypto.randomUUID is missing on plain HTTP, except on loopback.
const randomId = () =>
  Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, "0")).join("");
