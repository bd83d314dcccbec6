const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  fetch: async (request) => Response.json({ echo: await request.json() }),
});
console.log(String(server.port));
