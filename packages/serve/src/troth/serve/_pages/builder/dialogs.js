// Import and export.
function importText(text, file) {
  const open = ({ spec, hadComments }) => {
    showSpec(spec, { file: file ?? `${fileStem(spec.get("name"))}.yaml`, hadComments });
    byId("import-dialog").close();
    byId("import-text").value = "";
    announce(`Imported ${counted(nodesOf(spec).size, "node")}.`);
  };
  try {
    open(readSpec(text));
  } catch (error) {
    const agent = error instanceof NotAGraph && isOneAgent(error.source.spec) && error.source;
    const wrap = () => orShowFault(text, () => open({ ...agent, spec: asOneNodeGraph(agent.spec) }));
    showImportFault(error, text, agent && el("button", { onclick: wrap }, "Open it as a graph of one node"));
  }
}

function orShowFault(text, attempt) {
  try {
    attempt();
  } catch (error) {
    showImportFault(error, text);
  }
}

const fileStem = (name) =>
  (isText(name) && name.replace(/[^\p{L}\p{N}_-]+/gu, "-").replace(/^-|-$/g, "")) || "graph";

function showImportFault(error, text, offer = null) {
  if (!(error instanceof ImportFault)) throw error;
  const box = byId("import-text");
  openImportDialog();
  if (text.length <= YAML_LIMITS.characters) box.value = text;
  byId("import-fault").replaceChildren(el("span", {}, error.message), offer || "");
  if (!error.line) return;
  const lines = box.value.split("\n");
  const start = lines.slice(0, error.line - 1).reduce((sum, line) => sum + line.length + 1, 0);
  box.focus();
  box.setSelectionRange(start, start + (lines[error.line - 1]?.length ?? 0));
  box.scrollTop = (error.line - 4) * parseFloat(getComputedStyle(box).lineHeight);
}

function openImportDialog() {
  byId("import-fault").replaceChildren();
  if (!byId("import-dialog").open) byId("import-dialog").showModal();
}

async function importFile(file) {
  if (file.size > YAML_LIMITS.characters) return showImportFault(tooLargeToImport(), "");
  let text;
  try {
    const bytes = new Uint8Array(await file.arrayBuffer());
    const encoding = { "255,254": "utf-16le", "254,255": "utf-16be" }[bytes.slice(0, 2).join()] ?? "utf-8";
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    return showImportFault(new ImportFault(`${file.name} cannot be read as text. Save it as UTF-8.`), "");
  }
  importText(text, file.name);
}

function listenForImports() {
  byId("import").addEventListener("click", openImportDialog);
  byId("import-confirm").addEventListener("click", () => importText(byId("import-text").value));
  byId("import-choose").addEventListener("click", () => byId("import-file").click());
  byId("import-file").addEventListener("change", ({ target }) => {
    if (target.files.length) importFile(target.files[0]);
    target.value = "";
  });
  addEventListener(
    "dragover",
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
  addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    importFile(event.dataTransfer.files[0]);
  });
  addEventListener("paste", ({ clipboardData }) => {
    const text = clipboardData.getData("text");
    if (text && !document.activeElement.closest("input, textarea, dialog")) importText(text);
  });
}

const shellWord = (text) => (/^\w[\w./-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

const putRightFirst = (faults) => ({
  notes: ["Put these right first:", ...faults.map((fault) => `${titleOf(fault.node) ?? "Graph"}: ${fault.message}`)],
});

function yamlExport() {
  // Other errors are in the file, for the loader to refuse. These settings would just be missing.
  if (editor.unapplied.length) return putRightFirst(editor.faults.slice(0, editor.unapplied.length));
  const errors = errorsOf(editor.faults).length;
  const notes = [
    errors && `It has ${counted(errors, "error")}, so it will not run yet.`,
    editor.hadComments && "The comments of the imported file are not kept.",
  ];
  return { text: editor.text, file: editor.file, command: `troth serve ${shellWord(editor.file)}`, notes };
}

function pythonExport() {
  if (errorsOf(editor.faults).length) return putRightFirst(errorsOf(editor.faults));
  const file = pythonFileName(editor.spec, fileStem(editor.file.replace(/\.\w+$/, "")));
  const { text, refused } = writePython(editor.spec, file);
  if (refused.length)
    return { notes: ["The Python export cannot express these. Export YAML, or remove them:", ...refused] };
  return { text, file, command: runCommand(file), notes: [] };
}

let exported = {};

function showExport(form) {
  exported = form === "yaml" ? yamlExport() : pythonExport();
  for (const each of ["yaml", "python"]) byId(`export-${each}`).setAttribute("aria-pressed", each === form);
  byId("export-notes").replaceChildren(...exported.notes.filter(Boolean).map((note) => el("p", {}, note)));
  byId("export-text").textContent = exported.text ?? "";
  byId("export-command").textContent = exported.command ?? "";
  byId("export-copy").textContent = "Copy";
  byId("export-text").hidden =
    byId("export-copy").disabled =
    byId("export-download").disabled =
      !exported.text;
  if (!byId("export-dialog").open) byId("export-dialog").showModal();
}

async function copyExport() {
  try {
    await navigator.clipboard.writeText(exported.text);
    byId("export-copy").textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(byId("export-text")); // Over plain HTTP there is no clipboard.
    byId("export-copy").textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  }
}

function downloadExport() {
  const href = URL.createObjectURL(new Blob([exported.text], { type: "application/octet-stream" }));
  el("a", { href, download: exported.file }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function listenForExports() {
  byId("export").addEventListener("click", () => showExport("yaml"));
  for (const form of ["yaml", "python"])
    byId(`export-${form}`).addEventListener("click", () => showExport(form));
  byId("export-copy").addEventListener("click", copyExport);
  byId("export-download").addEventListener("click", downloadExport);
}
