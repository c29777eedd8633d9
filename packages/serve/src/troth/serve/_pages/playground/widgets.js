// Small parts that every view uses.
const badge = (tone, text) => el("span", { class: `badge ${tone}` }, text);
const statusBadge = (status) => badge(STATUSES[status]?.tone ?? "plain", STATUSES[status]?.label ?? status);
const loading = () => el("p", { class: "loading", role: "status" }, "Loading…");
const runAddress = (id) => `#/runs/${encodeURIComponent(id)}`;
const chatAddress = (...ids) => ["#/chat", ids.map(encodeURIComponent).join(",")].filter(Boolean).join("/");

const emptyState = (title, text, ...actions) =>
  el("div", { class: "empty" }, el("h2", {}, title), el("p", { class: "quiet" }, text), actions);

// A button that sends one request at a time, and writes what goes wrong into `fault`.
function actionButton(label, action, fault, look) {
  let busy = false;
  const act = async () => {
    if (busy) return;
    busy = true;
    fault.textContent = "";
    try {
      await action();
    } catch (error) {
      fault.textContent = error.message;
    } finally {
      busy = false;
    }
  };
  return button(label, act, look);
}

// Redraws only the items that changed, so that polling takes away neither focus nor a selection.
function keyedList(parent, draw) {
  let drawn = new Map();
  return (items) => {
    const keyed = items.map((item) => [JSON.stringify(item), item]);
    const next = new Map(keyed.map(([key, item]) => [key, drawn.get(key) ?? draw(item)]));
    for (const [key, element] of drawn) if (!next.has(key)) element.remove();
    let place = parent.firstChild;
    for (const element of next.values()) {
      if (element === place) place = place.nextSibling;
      else parent.insertBefore(element, place);
    }
    drawn = next;
  };
}
