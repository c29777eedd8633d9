// Messages above the canvas.
function notify(message, { action, onAction } = {}) {
  const act = () => {
    notice.remove();
    onAction();
  };
  const notice = el(
    "div",
    { class: "notice wait" },
    el("span", {}, message),
    action && button(action, act),
    button("Dismiss", () => notice.remove(), "bare"),
  );
  [...byId("notices").children].find((old) => old.firstChild.textContent === message)?.remove();
  byId("notices").append(notice);
}

const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;
