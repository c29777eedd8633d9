// Joins the parts, and opens the first spec.
function drawToolbar() {
  byId("undo").disabled = !editor.past.length;
  byId("redo").disabled = !editor.future.length;
  byId("file").textContent = editor.file;
  document.title = `${editor.file} · Troth builder`;
}

function listenToButtons() {
  byId("history").append(
    iconButton("undo", "Undo", () => editor.undo(), { id: "undo" }),
    iconButton("redo", "Redo", () => editor.redo(), { id: "redo" }),
  );
  byId("zoom-level").before(iconButton("minus", "Zoom out", () => viewport.zoomBy(0.8)));
  byId("zoom-level").after(iconButton("plus", "Zoom in", () => viewport.zoomBy(1.25)));
  byId("fit").addEventListener("click", () => viewport.fit());
  byId("tidy").addEventListener("click", tidyUp);
  byId("new").addEventListener("click", () => showSpec(blankSpec(), { file: "graph.yaml" }));
  byId("open-drafts").addEventListener("click", showDrafts);
  byId("help").addEventListener("click", () => byId("help-dialog").showModal());
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.append(iconButton("remove", "Close", () => dialog.close(), { class: "bare square close" }));
  }
}

async function firstSpec() {
  try {
    return boot.served ? await connectToServer() : boot;
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    notify(`The served graph could not be loaded. ${error.message}`);
    return null;
  }
}

async function main() {
  editor.text = specYaml(editor.spec);
  editor.listeners.push(drawCanvas, drawInspector, drawProblems, drawToolbar);
  for (const listen of [listenToButtons, listenToPointers, listenToKeys, listenForImports, listenForExports])
    listen();
  editor.changed(false);
  viewport.fit();
  new ResizeObserver(() => viewport.resized()).observe(byId("canvas"));
  const first = await firstSpec();
  editor.file = first?.file ?? editor.file;
  if (first?.yaml?.trim()) importText(first.yaml, editor.file);
  if (nodesOf(editor.spec).size) server.logic = logicOf(editor.spec);
  editor.past = [];
  editor.changed(false);
  draftKeeper.begin(first?.yaml ?? null);
  viewport.fit();
  document.body.setAttribute("aria-busy", false);
}

main();
