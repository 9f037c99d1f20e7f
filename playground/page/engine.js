// The page's end of the worker, which answers jobs in the order in which they were given.

const worker = new Worker(URL.createObjectURL(new Blob([byId("worker").textContent ?? ""], { type: "text/javascript" })));
/** @type {((answer: any) => void)[]} */
const waiting = [];

worker.addEventListener("message", ({ data }) => waiting.shift()?.(data));
worker.addEventListener("error", ({ message }) => {
  worker.terminate();
  byId("failure").hidden = false;
  byId("failure").textContent = `Training could not run: ${message}. The playground needs a browser with WebAssembly SIMD.`;
});

/**
 * @template {keyof Jobs} Name
 * @param {Name} name
 * @param {Parameters<Jobs[Name]>[0]} job
 * @returns {Promise<ReturnType<Jobs[Name]>>}
 */
function ask(name, job) {
  worker.postMessage([name, job]);
  return new Promise((resolve) => waiting.push(resolve));
}

ask("start", byId("module").textContent ?? "");
