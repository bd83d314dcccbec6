// The least that this program needs: one receiver, and a send that does not wait.
class Channel {
  values = [];
  resolve = null;

  send(value) {
    const resolve = this.resolve;
    this.resolve = null;
    if (resolve) resolve(value);
    else this.values.push(value);
  }

  receive() {
    if (this.values.length > 0) return this.values.shift();
    return new Promise((resolve) => (this.resolve = resolve));
  }
}

async function respond(requests, replies) {
  for (let value; (value = await requests.receive()) !== null; ) replies.send(value + 1);
}

async function main(count) {
  const requests = new Channel(), replies = new Channel();
  let value = 0;
  respond(requests, replies);
  for (let round = 0; round < count; round++) {
    requests.send(value);
    value = await replies.receive();
  }
  requests.send(null);
  console.log(value);
}

main(Number(process.argv[2]));
