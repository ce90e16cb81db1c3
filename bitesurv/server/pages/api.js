// Sends requests to the server with its token, and turns failures into plain words.
import { ask } from "./dialogs.js";

const TIMEOUT_MS = 90_000;
let tokenPrompt = null;

function throwUnreachable(error) {
  const cause = error.name === "TimeoutError" ? "The server did not answer in time." : "The server can't be reached.";
  throw new Error(`${cause} Check your connection, and try again.`);
}

/**
 * Fetches a path with the server's token, and asks for the token until it is accepted. The token is
 * not a cookie, so a browser never sends it on another site's behalf.
 */
export async function request(path, options = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { ...options.headers, ...(token && { Authorization: `Bearer ${token}` }) };
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    const response = await fetch(path, { signal, ...options, headers }).catch(throwUnreachable);
    if (response.status !== 401) return response;
    const hint = token ? "That token was not accepted." : "Whoever started the server has it.";
    tokenPrompt ??= ask("This server's token", hint, { type: "password", pattern: "[ -~]+" });
    sessionStorage.setItem("token", (await tokenPrompt) ?? "");
    tokenPrompt = null;
  }
}

/** Returns the Error for a failed response. A proxy's refusal, or a crash, has no `detail`. */
export function failure({ status }, { detail } = {}) {
  const words = detail ?? `Something went wrong on the server (error ${status}). Try again, and tell whoever runs it if this goes on.`;
  return Object.assign(new Error(words), { status });
}

async function throwUnlessOk(response) {
  if (response.ok) return response;
  throw failure(response, await response.json().catch(() => ({})));
}

/** Resolves to the JSON answer for a path. With a body the request is a POST, and else a GET. */
export async function api(path, body, options) {
  const posted = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const response = await throwUnlessOk(await request(path, { ...posted, ...options }));
  return response.json().catch(throwUnreachable);
}

/**
 * Resolves to a stored picture as a blob, or to null if the store no longer has it. Pictures are
 * fetched because an `img` can't send the token.
 */
export async function picture(path) {
  const response = await request(`review/photos/${path}`);
  if (response.status === 404) return null;
  return (await throwUnlessOk(response)).blob().catch(throwUnreachable);
}

/** Returns 32 random hex digits. `crypto.randomUUID` is missing on plain HTTP. */
export const randomId = () => Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
