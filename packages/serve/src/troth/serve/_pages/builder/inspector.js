// The side panel: the form of what is selected, and the list of problems.
const fieldElement = (field) =>
  byId("form").querySelector(field ? `[data-field="${CSS.escape(field)}"]` : "[data-field]");

function showPanel(name) {
  for (const panel of ["edit", "run"]) {
    byId(panel).hidden = panel !== name;
    byId(`${panel}-tab`).setAttribute("aria-pressed", panel === name);
  }
}

// With no `field`, the first one.
function focusField(field) {
  showPanel("edit");
  const control = fieldElement(field) ?? fieldElement();
  control?.closest("details")?.setAttribute("open", "");
  control?.focus();
  if (control?.matches("input")) control.select();
}

function drawInspector({ edited, keepsForm }) {
  const focused = byId("form").contains(document.activeElement) ? document.activeElement : null;
  const name = editor.selection.node;
  if (!keepsForm) {
    const [heading, ...fields] = selectionForm();
    byId("heading").replaceWith(heading);
    byId("form").replaceChildren(...fields.filter(Boolean));
    if (focused) (fieldElement(focused.dataset.field) ?? fieldElement() ?? byId("canvas")).focus();
    else if (!edited) byId("edit").scrollTop = 0;
  } else if (focused?.dataset.field === "name" && name) {
    byId("node-fields").replaceChildren(...nodeFields(name)); // They know the node by its name.
  }
  byId("state-keys").replaceChildren(...[...stateKeys(editor.spec)].map((key) => new Option(key)));
  markFields();
}

function selectionForm() {
  const [id, edge] = [editor.selection.node, editor.selectedEdge()];
  const about = (text) => el("p", { class: "quiet" }, text);
  const remove = el("button", { class: "bare bad", onclick: deleteSelection }, "Delete");
  const heading = (tone, ...parts) => el("div", { id: "heading", class: tone }, parts);
  if (edge) {
    return [
      heading("plain", el("h2", {}, "Connection"), !edge.implied && remove),
      about(`From ${titleOf(edge.from)} to ${titleOf(edge.to)}.`),
      portField(edge.from, edge.port.id),
    ];
  }
  if (!id) return [heading("plain", el("h2", {}, "Graph")), ...graphForm()];
  if (id === START) {
    const text = "A run's input is its first state. Text goes under the key input.";
    return [heading("plain", el("h2", {}, "Start")), about(text), portField(START, "start")];
  }
  if (id === END) {
    const text = "A run's result is its final state. A chat shows the key output.";
    return [heading("plain", el("h2", {}, "End")), about(text)];
  }
  const kind = kindOf(editor.spec, id);
  const copy = el("button", { class: "bare", onclick: duplicateSelection }, "Duplicate");
  const title = [el("span", { class: "tile" }, icon(kind)), el("h2", {}, KINDS.get(kind).title)];
  return [heading(kind, ...title, copy, remove), ...nodeForm(id)];
}

function markFields() {
  for (const old of byId("form").querySelectorAll(".fault")) old.remove();
  const faults = editor.faults.filter(
    (fault) => fault.node === editor.selection.node && !editor.selection.edge,
  );
  for (const control of byId("form").querySelectorAll("[data-field]")) {
    const fault = control.validationMessage
      ? { level: "error", message: `Not applied. ${control.validationMessage}` }
      : faults.find(({ field }) => field === control.dataset.field);
    control.setAttribute("aria-invalid", fault?.level === "error");
    if (!fault) continue;
    const note = el("small", { class: `fault ${fault.level === "error" ? "bad" : "wait"}` }, fault.message);
    (control.closest(".pair") ?? control.closest(".field, .card, fieldset")).append(note);
  }
}

const errorsOf = (faults) => faults.filter((fault) => fault.level === "error");

function drawProblems() {
  const errors = errorsOf(editor.faults).length;
  const counts = [
    [errors, "error", "bad"],
    [editor.faults.length - errors, "warning", "wait"],
  ];
  const badges = counts
    .filter(([count]) => count)
    .map(([count, noun, tone]) => el("span", { class: `badge ${tone}` }, counted(count, noun)));
  byId("problem-count").replaceChildren(
    ...(badges.length ? badges : [el("span", { class: "badge good" }, "None")]),
  );
  byId("problem-list").replaceChildren(
    ...editor.faults.map((fault) =>
      el(
        "li",
        {},
        el(
          "button",
          {
            class: `bare ${fault.level === "error" ? "bad" : "wait"}`,
            "data-level": fault.level,
            onclick: () => goToFault(fault),
          },
          el("strong", {}, `${titleOf(fault.node) ?? "Graph"}: `),
          fault.message,
        ),
      ),
    ),
  );
}

function goToFault({ node, field, fix = { node, field } }) {
  if (fix.node) focusNode(fix.node);
  else editor.select({});
  if (fix.field) focusField(fix.field);
}
