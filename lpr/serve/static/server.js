// Talking to the server. Every failure becomes a Problem, whose message says what to do next.

const SILENCE_SECONDS = 30; // with no byte sent or received; the largest picture reads in less
const TOKEN_KEY = `lpr-edge token ${new URL(".", location).pathname}`;
const PROXY_ADVICE = {
  413: "A proxy in front of the server refuses a picture this large. Raise its limit, or reduce the picture.",
  502: "The proxy cannot reach the server. Check that lpr-serve is running, then try again.",
  504: "The server took too long for the proxy. Try again.",
};

export class Problem extends Error {
  // `status` is 0 if there was no answer.
  constructor(message, status = 0) {
    super(message);
    this.status = status;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

let token = "";
try {
  token = localStorage.getItem(TOKEN_KEY) ?? "";
} catch {} // storage is switched off, so the token lasts until a reload

export const hasToken = () => token !== "";

export function setToken(value) {
  token = value.trim();
  try {
    if (token) localStorage.setItem(TOKEN_KEY, token);
    else localStorage.removeItem(TOKEN_KEY);
  } catch {}
}

// The server's limits. It fails with status 401 if the token is missing or wrong.
export const getLimits = (signal) => send("GET", "preview", { signal });

export function readPicture(file, signal) {
  const body = new FormData();
  body.append("upload", file);
  return send("POST", "preview", { body, signal });
}

// Not fetch, which cannot tell a slow upload from a server that hangs.
// `type` is "json", or "blob" for a picture or a file.
export function send(method, path, { body = null, signal, type = "json", seconds = SILENCE_SECONDS } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let timer;
    const wait = () => {
      clearTimeout(timer);
      timer = setTimeout(() => {
        reject(new Problem(`The server has not answered for ${seconds} seconds. Try again, or restart it.`));
        request.abort();
      }, 1000 * seconds);
    };
    request.open(method, path);
    request.responseType = type;
    // A header holds bytes, so the token goes as UTF-8.
    const bytes = String.fromCharCode(...new TextEncoder().encode(token));
    if (token) request.setRequestHeader("Authorization", `Token ${bytes}`);
    request.upload.onprogress = request.onprogress = wait;
    request.onloadend = async () => {
      clearTimeout(timer);
      if (request.status === 200 && request.response) resolve(request.response);
      else reject(await problemOf(request));
    };
    signal?.addEventListener("abort", () => request.abort());
    wait();
    request.send(body);
  });
}

async function problemOf({ status, response }) {
  if (response instanceof Blob) response = await new Response(response).json().catch(() => null);
  if (status === 0 || status === 200) {
    return new Problem("The connection failed or was cut. Check the network and the server, then try again.");
  }
  return new Problem(response?.error ?? PROXY_ADVICE[status] ?? `The answer was error ${status}. Try again.`, status);
}
