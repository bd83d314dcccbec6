import { createServer } from "node:http";

const server = createServer((request, response) => {
  const chunks = [];
  request.on("data", (chunk) => chunks.push(chunk));
  request.on("end", () => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ echo: JSON.parse(Buffer.concat(chunks)) }));
  });
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
