"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

class EventBus {
  listeners = new Map();
  addListener(name, listener) {
    if (!this.listeners.has(name)) this.listeners.set(name, []);
    this.listeners.get(name).push(listener);
  }
  emitEvent(name, passenger, tick) {
    for (const listener of this.listeners.get(name)) listener(passenger, tick);
  }
}

class Elevator {
  floor = 0;
  direction = 1;
  state = "idle";
  doorTimer = 0;
  riders = [];
  waiting = [];
  constructor(events) { this.events = events; }
  estimateCost(passenger) {
    const offset = passenger.origin - this.floor;
    const penalty = this.state !== "idle" && offset * this.direction < 0 ? 20 : 0;
    return Math.abs(offset) + penalty + 3 * (this.riders.length + this.waiting.length);
  }
  listStops() {
    const stops = this.riders.map((rider) => rider.destination);
    return this.riders.length < 8 ? stops.concat(this.waiting.map((passenger) => passenger.origin)) : stops;
  }
  exchangePassengers(tick) {
    for (const rider of this.riders) {
      if (rider.destination === this.floor) this.events.emitEvent("exit", rider, tick);
    }
    this.riders = this.riders.filter((rider) => rider.destination !== this.floor);
    const remaining = [];
    for (const passenger of this.waiting) {
      if (passenger.origin === this.floor && this.riders.length < 8) {
        this.riders.push(passenger);
        this.events.emitEvent("board", passenger, tick);
      } else {
        remaining.push(passenger);
      }
    }
    this.waiting = remaining;
  }
  advanceTick(tick) {
    if (this.state === "open" && --this.doorTimer > 0) return;
    const stops = this.listStops();
    if (stops.length === 0) {
      this.state = "idle";
    } else if (stops.includes(this.floor)) {
      this.exchangePassengers(tick);
      this.state = "open";
      this.doorTimer = 3;
    } else {
      if (!stops.some((stop) => (stop - this.floor) * this.direction > 0)) this.direction = -this.direction;
      this.floor += this.direction;
      this.state = "moving";
    }
  }
}

function generatePassenger(tick) {
  const isMorning = Math.floor(tick / 2000) % 2 === 0;
  const origin = isMorning && nextInt(3) > 0 ? 0 : nextInt(24);
  return { origin, destination: (origin + 1 + nextInt(23)) % 24, arrival: tick };
}

function main(size) {
  const events = new EventBus(), histogram = new Map();
  let longestWait = 0, deliveredCount = 0, hash = 0;
  events.addListener("board", (passenger, tick) => { longestWait = Math.max(longestWait, tick - passenger.arrival); });
  events.addListener("board", (passenger, tick) => {
    const bucket = Math.floor((tick - passenger.arrival) / 10);
    histogram.set(bucket, (histogram.get(bucket) ?? 0) + 1);
  });
  events.addListener("exit", (passenger, tick) => {
    deliveredCount++;
    hash = mixHash(hash, tick - passenger.arrival);
  });
  const elevators = Array.from({ length: 6 }, () => new Elevator(events));
  for (let tick = 0; tick < size; tick++) {
    if (nextInt(100) < 55) {
      const passenger = generatePassenger(tick);
      elevators.reduce((a, b) => (b.estimateCost(passenger) < a.estimateCost(passenger) ? b : a)).waiting.push(passenger);
    }
    for (const elevator of elevators) elevator.advanceTick(tick);
  }
  for (let bucket = 0; bucket <= longestWait / 10; bucket++) hash = mixHash(hash, histogram.get(bucket) ?? 0);
  console.log(`${deliveredCount} ${longestWait}\n${hash}`);
}

main(Number(process.argv[2]));
