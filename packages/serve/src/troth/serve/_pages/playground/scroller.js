// Keeps the end of growing content in view, unless the reader has gone back.
function followingScroller(content, signal) {
  const pane = el("div", { class: "scroller" }, content);
  const jump = button("↓ Latest", () => toEnd(), "jump");
  const isAtEnd = () => pane.scrollHeight - pane.scrollTop - pane.clientHeight < 24;
  let following = true;
  let lastTop = 0;

  function keepUp() {
    if (following) pane.scrollTop = pane.scrollHeight;
    lastTop = pane.scrollTop;
    jump.hidden = isAtEnd();
  }

  function toEnd() {
    following = true;
    keepUp();
  }

  pane.addEventListener("scroll", () => {
    if (isAtEnd()) following = true;
    else if (pane.scrollTop < lastTop) following = false;
    lastTop = pane.scrollTop;
    jump.hidden = following || isAtEnd();
  });
  // A card that is opened should stay where it is being read.
  pane.addEventListener("click", (event) => {
    if (event.target.closest("summary, .earlier")) following = false;
  });
  const observer = new ResizeObserver(() => {
    following ||= isAtEnd();
    keepUp();
  });
  observer.observe(content);
  observer.observe(pane);
  signal.addEventListener("abort", () => observer.disconnect());
  jump.hidden = true;
  return { element: el("div", { class: "scrolling" }, pane, jump), toEnd };
}
