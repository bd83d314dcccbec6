class Vec {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }

  plus(o) { return new Vec(this.x + o.x, this.y + o.y, this.z + o.z); }
  minus(o) { return new Vec(this.x - o.x, this.y - o.y, this.z - o.z); }
  times(k) { return new Vec(this.x * k, this.y * k, this.z * k); }
  dot(o) { return this.x * o.x + this.y * o.y + this.z * o.z; }
  unit() { return this.times(1 / Math.sqrt(this.dot(this))); }
}

function distanceAlong(sphere, ray) {
  const offset = sphere.centre.minus(ray.origin), along = offset.dot(ray.direction);
  const square = along * along - offset.dot(offset) + sphere.radius * sphere.radius;
  return square < 0 ? -1 : along - Math.sqrt(square);
}

function nearest(spheres, ray) {
  let best = null;
  for (const sphere of spheres) {
    const distance = distanceAlong(sphere, ray);
    if (distance > 0.001 && (best === null || distance < best.distance)) best = { sphere, distance };
  }
  return best;
}

function trace(spheres, light, ray, depth) {
  const hit = nearest(spheres, ray);
  if (hit === null) return new Vec(0.2, 0.3, 0.5);
  const point = ray.origin.plus(ray.direction.times(hit.distance));
  const normal = point.minus(hit.sphere.centre).unit();
  let shade = normal.dot(light);
  if (shade < 0.1 || nearest(spheres, { origin: point, direction: light }) !== null) shade = 0.1;
  const colour = hit.sphere.colour.times(shade);
  if (depth === 0) return colour;
  const bounce = ray.direction.minus(normal.times(2 * normal.dot(ray.direction)));
  return colour.plus(trace(spheres, light, { origin: point, direction: bounce }, depth - 1).times(0.5));
}

function main(size) {
  const spheres = [{ centre: new Vec(0, -101, 5), radius: 100, colour: new Vec(0.8, 0.8, 0.8) }];
  for (let i = 0; i < 8; i++) {
    const centre = new Vec(i * 0.9 - 3, i % 3 * 0.8 - 0.4, 5 + i % 2);
    spheres.push({ centre, radius: 0.6, colour: new Vec(i * 0.125, 0.5, 1 - i * 0.125) });
  }
  const light = new Vec(1, 2, -1.5).unit(), eye = new Vec(0, 0, 0);
  let total = 0;
  for (let y = 0; y < size; y++) {
    for (let x = 0; x < size; x++) {
      const direction = new Vec((x + 0.5) / size - 0.5, 0.5 - (y + 0.5) / size, 1).unit();
      const colour = trace(spheres, light, { origin: eye, direction }, 3);
      total += Math.floor((colour.x + colour.y + colour.z) * 255);
    }
  }
  console.log(`${total}`);
}

main(Number(process.argv[2]));
