// The inspector's controls. Each has a `data-field`, by which a fault points to it.
let fieldCount = 0;

function labelled(label, control, hint) {
  control.id = `field-${++fieldCount}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  return el(
    "div",
    { class: "field" },
    el("label", { for: control.id }, label),
    control,
    hint && el("small", { id: `${control.id}-hint` }, hint),
  );
}

// `write` changes the spec. It may instead return why the text is refused, which leaves the spec as it is.
function textControl(field, value, write, { rows, code = true, ...attributes } = {}) {
  const control = el(rows ? "textarea" : "input", {
    "data-field": field,
    class: code && "code",
    rows,
    spellcheck: String(!code),
    autocomplete: "off",
    autocapitalize: code && "off",
    ...attributes,
  });
  control.value = value == null ? "" : isText(value) ? value : flowYaml(value);
  control.addEventListener("input", () => {
    editor.change(
      () => {
        const refusal = write(control.value);
        control.setCustomValidity(isText(refusal) ? refusal : "");
      },
      { burst: control, keepsForm: true },
    );
  });
  return control;
}

function textField(label, map, key, { hint, ...options } = {}) {
  const write = (text) => setOrDrop(map, key, options.code === false ? text : text.trim());
  return labelled(label, textControl(key, map.get(key), write, options), hint);
}

const commaSeparated = (text) =>
  text
    .split(",")
    .map((part) => part.trim())
    .filter(Boolean);

function keysField(label, map, key, { hint, ...options }) {
  const write = (text) => {
    const keys = commaSeparated(text);
    setOrDrop(map, key, keys.length === 1 ? keys[0] : keys);
  };
  return labelled(
    label,
    textControl(key, listOf(map.get(key)).map(valueText).join(", "), write, options),
    hint,
  );
}

function selectControl(field, choices, chosen, write, attributes = {}) {
  const options = choices.map(([value, text]) => new Option(text, value, false, value === chosen));
  const onchange = (event) => editor.change(() => write(event.target.value));
  return el("select", { "data-field": field, onchange, ...attributes }, options);
}

// Typed values: what reads as JSON is that value, and all else is text. So 5 is a number and "5" is text.
function typedValue(text) {
  try {
    JSON.parse(text);
    return readYaml(text.trim()).value;
  } catch {
    return text;
  }
}

function valueText(value) {
  if (isText(value) && typedValue(value) === value && !UNPRINTABLE.test(value)) return value;
  return jsonText(value);
}

function jsonText(value) {
  if (isMap(value))
    return `{${[...value].map(([key, item]) => `${quotedText(key)}: ${jsonText(item)}`).join(", ")}}`;
  if (Array.isArray(value)) return `[${value.map(jsonText).join(", ")}]`;
  return isText(value) ? quotedText(value) : flowYaml(value);
}

const typedList = (text) =>
  Array.isArray(typedValue(text)) ? typedValue(text) : commaSeparated(text).map(typedValue);

function listText(list) {
  const plain = list.map(valueText).join(", ");
  return jsonText(typedList(plain)) === jsonText(list) ? plain : jsonText(list);
}

function targetControl(from, port, attributes) {
  const [target = ""] = targetsOf(port);
  const choices = idsOf(editor.spec).filter((id) => id === target || mayConnect(editor.spec, from, id));
  const options = [
    ["", port.ends ? "End (by default)" : "Not connected"],
    ...choices.map((id) => [id, titleOf(id)]),
  ];
  if (target && !choices.includes(target)) options.push([target, `${target} (unknown)`]);
  const write = (to) => (to ? connect(editor.spec, from, port.id, to) : disconnect(port, target));
  return selectControl(port.id, options, target, write, attributes);
}

function portField(from, portId) {
  const port = portOf(editor.spec, from, portId);
  if (!port.many) return labelled(port.title, targetControl(from, port));
  const choices = new Set([
    ...idsOf(editor.spec).filter((id) => mayConnect(editor.spec, from, id)),
    ...targetsOf(port),
  ]);
  const boxes = [...choices].map((to, index) =>
    el(
      "label",
      { class: "check" },
      el("input", {
        type: "checkbox",
        checked: targetsOf(port).includes(to),
        "data-field": index ? `${port.id} ${to}` : port.id,
        onchange: ({ target }) =>
          editor.change((spec) => (target.checked ? connect(spec, from, port.id, to) : disconnect(port, to))),
      }),
      titleOf(to),
    ),
  );
  return group(port.title, boxes.length ? boxes : el("small", {}, "Add more nodes to choose from."));
}

const group = (title, ...children) => el("fieldset", {}, el("legend", {}, title), ...children);

function addButton(text, field, add) {
  const onclick = () => {
    let focus;
    editor.change((spec) => (focus = add(spec)));
    focusField(focus);
  };
  return el("button", { class: "bare add", "data-field": field, onclick }, icon("plus"), text);
}

// A model is a name alone, or a mapping once it has more to say.
function modelFields(holder, placeholder) {
  const settings = () =>
    isMap(holder.get("model")) ? holder.get("model") : mapOf({ use: holder.get("model") });
  const write = (change) => (text) => {
    const model = settings();
    change(model, text.trim());
    for (const [key, value] of model) setOrDrop(model, key, value);
    sortKeys(model, ["use", "python"]);
    setOrDrop(holder, "model", model.size === 1 && model.has("use") ? model.get("use") : model);
  };
  const setName = (model, text) => {
    for (const key of ["use", "python"]) model.delete(key);
    model.set(/\.py:|^\w+(\.\w+)+:/.test(text) ? "python" : "use", text);
  };
  const setting = (label, key, options, hint) =>
    labelled(
      label,
      textControl(
        key,
        settings().get(key),
        write((model, text) => model.set(key, text)),
        options,
      ),
      hint,
    );
  const name = textControl("model", settings().get("use") ?? settings().get("python"), write(setName), {
    placeholder,
  });
  return [
    labelled("Model", name),
    folded(
      "Server and key",
      settings().has("base_url") || settings().has("api_key"),
      setting("Base URL", "base_url", { placeholder: "http://127.0.0.1:8000/v1" }),
      setting(
        "API key",
        "api_key",
        { placeholder: "${MY_KEY}" },
        "Name a variable, so the file holds no secret.",
      ),
    ),
  ];
}

const folded = (title, open, ...children) => el("details", { open }, el("summary", {}, title), ...children);
