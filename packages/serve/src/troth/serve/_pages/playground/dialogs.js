// The two things that interrupt a person: confirming what cannot be undone, and giving the token.
function openDialog(title, ...content) {
  const dialog = el("dialog", { "aria-label": title }, el("h2", {}, title), content);
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

function confirmed(title, consequence, verb) {
  const dialog = openDialog(
    title,
    el("p", { class: "quiet" }, consequence),
    el("div", { class: "actions" },
      button("Keep it", () => dialog.close()),
      button(verb, () => dialog.close("yes"), "danger")),
  );
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"));
  });
}

let tokenWanted = null;

// Every request that was refused waits on the one dialog.
function askForToken() {
  tokenWanted ??= new Promise((resolve) => {
    const field = el("input", { type: "password", autocomplete: "off", required: true });
    const fault = faultLine();
    const onsubmit = (event) => {
      event.preventDefault();
      // fetch refuses other characters in a header, which would look like a server that is down.
      if (!/^[ -~]+$/.test(field.value.trim())) {
        fault.textContent = "A token has only plain ASCII characters. Copy it again.";
        return;
      }
      api.useToken(field.value.trim());
      dialog.close();
    };
    const dialog = openDialog(
      "This server needs a token",
      el("p", { class: "quiet" }, "Ask whoever started it. The token is kept until you close this tab."),
      el("form", { onsubmit },
        el("label", { class: "field" }, el("span", {}, "Token"), field),
        fault,
        el("div", { class: "actions" }, el("button", { class: "primary" }, "Continue"))),
    );
    if (api.token) fault.textContent = "The server did not accept that token.";
    dialog.addEventListener("cancel", (event) => event.preventDefault());
    dialog.addEventListener("close", () => {
      tokenWanted = null;
      resolve();
    });
  });
  return tokenWanted;
}
