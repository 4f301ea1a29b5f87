// request fetches something from the page's server in the background. It must never begin a login, because that would replace the
// cookie of a login that the visitor has begun in another window. So it follows no redirect, and it accepts JSON, by which a proxy
// knows to answer 401 in place of its login screen.
export function request(address, headers, signal) {
  return fetch(address, { headers: { Accept: "text/html, text/event-stream, application/json", ...headers }, redirect: "manual", signal });
}

// The page itself never redirects a request of this kind, so a redirect comes from a proxy that wants a login.
export function asksForLogin(answer) {
  return answer.status === 401 || answer.type === "opaqueredirect";
}
