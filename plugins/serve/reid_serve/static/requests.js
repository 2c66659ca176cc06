// Calls to the service. A failure is thrown as a Problem, whose message is fit to show.

export class Problem extends Error {
  constructor({ error, detail }) {
    super(detail);
    this.kind = error;
  }
}

export async function send(url, options = {}) {
  let response;
  try {
    response = await fetch(url, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Problem({ detail: "The service does not answer. Is “reid serve” still running?" });
  }
  if (response.ok) return response;
  const unexplained = { detail: `The service failed (${response.status}). Its log says why.` };
  const problem = new Problem(await response.json().catch(() => unexplained));
  if (response.status === 401) {
    problem.message = "The token has changed. Open the link that “reid serve” printed.";
  }
  throw problem;
}

export async function get(path, parameters = {}) {
  return (await send(`/api/${path}?${new URLSearchParams(parameters)}`)).json();
}

export async function post(path, body, headers = {}) {
  if (!(body instanceof FormData)) {
    body = JSON.stringify(body);
    headers = { ...headers, "Content-Type": "application/json" };
  }
  return (await send(`/api/${path}`, { method: "POST", body, headers })).json();
}
