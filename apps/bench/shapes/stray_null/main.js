let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

const clamp = (value, low, high) => (value < low ? low : value > high ? high : value);

class Smoother {
  level = 0;

  apply(value) {
    return (this.level = ((this.level * 7 + value) / 8) | 0);
  }
}

class Limiter {
  last = null;

  apply(value) {
    if (this.last !== null) value = clamp(value, this.last - 40, this.last + 40);
    return (this.last = value);
  }
}

function filtered(readings, filter) {
  const out = [];
  for (let i = 0; i < readings.length; i++) {
    out.push(readings[i] === null ? null : filter.apply(readings[i]));
  }
  return out;
}

function main(passes) {
  const readings = [];
  for (let i = 0; i < 20000; i++) readings.push(i % 7001 === 7000 ? null : below(1000));
  let total = 0;
  for (let pass = 0; pass < passes; pass++) {
    readings[pass % 7000] = below(1000);
    let signal = readings;
    for (const filter of [new Limiter(), new Smoother()]) signal = filtered(signal, filter);
    for (let i = 0; i < signal.length; i++) total += signal[i] ?? 0;
  }
  console.log(`${total}\n${Math.floor(clamp(total * 0.5, 0, 1000))}`);
}

main(Number(process.argv[2]));
