// Messages above the canvas, and for screen readers.
function notify(message, { action, onAction, dismissal = "Dismiss", onClose = () => {} } = {}) {
  const close = () => {
    notice.remove();
    onClose();
  };
  const act = () => {
    onAction();
    close();
  };
  const notice = el(
    "div",
    { class: "notice wait" },
    el("span", {}, message),
    action && el("button", { onclick: act }, action),
    el("button", { class: "bare", onclick: close }, dismissal),
  );
  [...byId("notices").children].find((old) => old.firstChild.textContent === message)?.remove();
  byId("notices").append(notice);
}

function announce(message) {
  byId("announcer").textContent = message;
}

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
