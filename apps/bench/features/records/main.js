let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

function moved({ position, velocity, bounces }) {
  const next = { x: position.x + velocity.x, y: position.y + velocity.y };
  if (next.x < 0 || next.x >= 200) {
    return { position, velocity: { x: -velocity.x, y: velocity.y }, bounces: bounces + 1 };
  }
  if (next.y < 0 || next.y >= 200) {
    return { position, velocity: { x: velocity.x, y: -velocity.y }, bounces: bounces + 1 };
  }
  return { position: next, velocity, bounces };
}

function main(steps) {
  const balls = [];
  for (let i = 0; i < 1000; i++) {
    const position = { x: below(200), y: below(200) };
    balls.push({ position, velocity: { x: 1 + below(5), y: 1 + below(5) }, bounces: 0 });
  }
  let meetings = 0, bounces = 0;
  for (let step = 0; step < steps; step++) {
    const target = balls[0].position;
    for (let i = 0; i < balls.length; i++) {
      const ball = (balls[i] = moved(balls[i]));
      if (ball.position.x === target.x && ball.position.y === target.y) meetings++;
    }
  }
  for (const ball of balls) bounces += ball.bounces;
  console.log(`${meetings}\n${bounces}`);
}

main(Number(process.argv[2]));
