// Requests to the API. An error has a `status` if the server answered.

export const LOST = "the connection is lost, and the page is trying again";

async function answered(url, options) {
  const response = await fetch(`api/${url}`, options).catch(() => {
    throw new Error(LOST);
  });
  if (response.ok) return response;
  const { status } = response;
  const otherwise = status === 401 ? "you are signed out: reload the page" : `the server answered ${status}`;
  const { detail } = await response.json().catch(() => ({ detail: otherwise }));
  throw Object.assign(new Error(detail), { status });
}

// Parameters without a value are left out.
export function request(path, parameters = {}, patientToken = "") {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value));
  return answered(`${path}?${query}`, { headers: patientToken ? { "X-Patient-Token": encodeURIComponent(patientToken) } : {} });
}

export const send = (path, content, token) =>
  answered(path, {
    method: "POST",
    headers: { "Content-Type": "application/json", "X-Response-Token": encodeURIComponent(token) },
    body: JSON.stringify(content),
  });
