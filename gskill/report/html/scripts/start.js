// What runs when the page loads. render.py puts this script after the others.

offerWhatThePageHolds();
if (byId("index")) {
  const run = new Run(JSON.parse(byId("index").textContent));
  drawGrids(run);
  drawList(run);
  linkAttempts(run);
  closeOnBackdrop(document.querySelector("dialog"));
}
