// Showing a patch, and letting the reader take it or a command away.

const DIFF_HEADER = /^(@@|(\+\+\+|---) ([ab]\/|\/dev\/null))/;

// render.py does the same for the patches that are in the page from the start.
function diffClass(line) {
  if (DIFF_HEADER.test(line)) return "meta";
  if (line.startsWith("+")) return "add";
  if (line.startsWith("-")) return "del";
  return "";
}

function diffElement(text) {
  const pre = make("pre", "diff");
  for (const line of text.replace(/\n$/, "").split("\n")) {
    pre.append(make("span", diffClass(line), line + "\n"));
  }
  return pre;
}

// The button stays hidden where the browser gives the page no clipboard.
function offerCopy(button, text) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = "Copied";
    } catch {
      button.textContent = "The browser refused to copy";
    }
  });
}

// Make the link and the button in `bar` hand over exactly these bytes.
function offerPatch(bar, bytes) {
  const file = new Blob([bytes], { type: "application/octet-stream" });
  bar.querySelector("a").href = URL.createObjectURL(file);
  const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
  try {
    offerCopy(bar.querySelector("button"), decoder.decode(bytes));
  } catch {
    // A clipboard holds only text, so a patch that is not UTF-8 can only be saved.
  }
}

function attemptPatchBar(text) {
  const link = make("a", "button", "Save the patch");
  link.download = "attempt.patch";
  const button = make("button", "", "Copy the patch");
  const bar = make("div", "take");
  bar.append(link, button);
  offerPatch(bar, new TextEncoder().encode(text));
  return bar;
}

function offerWhatThePageHolds() {
  for (const bar of document.querySelectorAll(".take")) {
    const [, base64] = bar.querySelector("a").href.split(",");
    offerPatch(bar, bytesOf(base64));
  }
  for (const command of document.querySelectorAll(".command")) {
    offerCopy(command.querySelector("button"), command.querySelector("code").textContent);
  }
}
