"""Times the playground in Chromium. Build it first, with `./run playground`."""

import shutil
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

PAGE = Path(__file__).resolve().parents[2] / "build/playground.html"

# The time from the click to the first frame that shows 99% test accuracy.
SOLVE_SPIRALS = """async () => {
  const start = performance.now();
  document.querySelector("[value=spirals]").click();
  const shown = (id) => parseFloat(document.getElementById(id).textContent);
  while (shown("accuracy") >= 99) await new Promise(requestAnimationFrame);
  while (shown("accuracy") < 99) await new Promise(requestAnimationFrame);
  return [performance.now() - start, shown("epoch")];
}"""

# Two seconds of Play: the epochs gained, and the gaps between frames.
PLAY = """async () => {
  document.getElementById("play").click();
  const first = state.epochs;
  const times = [await new Promise(requestAnimationFrame)];
  while (times.at(-1) < times[0] + 2000) times.push(await new Promise(requestAnimationFrame));
  return [state.epochs - first, times.slice(1).map((time, i) => time - times[i])];
}"""


def main() -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1360, "height": 900})

        def visit(fragment: str) -> None:
            page.goto("about:blank")
            page.goto(f"{PAGE.as_uri()}#{fragment}")
            page.wait_for_selector("[data-training=false]")

        visit("")
        milliseconds, epoch = page.evaluate(SOLVE_SPIRALS)
        print(f"spirals to 99% test accuracy: {milliseconds:.0f} ms, at epoch {epoch}")
        for network in ["depth=2&width=16", "depth=6&width=24"]:
            visit(f"data=spirals&{network}")
            epochs, gaps = page.evaluate(PLAY)
            print(
                f"{network}: {epochs / 2:.0f} epochs and {len(gaps) / 2:.0f} frames a second; "
                f"between frames, a median of {median(gaps):.0f} ms and at most {max(gaps):.0f}"
            )


if __name__ == "__main__":
    main()
