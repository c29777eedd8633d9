const ICONS = {
  agent: "M8 2l1.6 4.4L14 8l-4.4 1.6L8 14l-1.6-4.4L2 8l4.4-1.6z",
  tool: "M5 4.5L1.5 8 5 11.5M11 4.5L14.5 8 11 11.5M9.2 3L6.8 13",
  router: "M8 14V9L3 3.5M8 9l5-5.5M3 7V3h4M13 7V3H9",
  parallel: "M8 2v12M3 14V8a2 2 0 012-2h6a2 2 0 012 2v6",
  approval: "M6.5 7.5a2.5 2.5 0 100-5 2.5 2.5 0 000 5zM2 14c0-3 2-4.2 5-4M9.5 12l1.8 1.8L14.5 10",
  undo: "M5.5 3L2.5 6l3 3M3 6h6.5a3.5 3.5 0 010 7H7",
  redo: "M10.5 3l3 3-3 3M13 6H6.5a3.5 3.5 0 000 7H9",
  up: "M4 10l4-4 4 4",
  remove: "M4 4l8 8M12 4l-8 8",
  plus: "M8 3v10M3 8h10",
  minus: "M3 8h10",
};

function svg(tag, attributes = {}, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function icon(name) {
  return svg(
    "svg",
    { class: "icon", viewBox: "0 0 16 16", "aria-hidden": true },
    svg("path", { d: ICONS[name] }),
  );
}

function iconButton(name, label, onclick, more = {}) {
  return el(
    "button",
    { class: "bare square", "aria-label": label, title: label, onclick, ...more },
    icon(name),
  );
}
