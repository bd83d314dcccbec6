"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

const Health = Object.freeze({ Susceptible: 0, Exposed: 1, Infectious: 2, Immune: 3 });

class Person {
  health = Health.Susceptible;
  daysLeft = 0;
  infectionCount = 0;
  constructor(home, workplace) {
    this.home = home;
    this.workplace = workplace;
  }
  isInfectious() { return this.health === Health.Infectious; }
  setHealth(health, days) {
    this.health = health;
    this.daysLeft = days;
  }
  exposeToInfection() {
    this.setHealth(Health.Exposed, 2 + nextInt(3));
    this.infectionCount++;
  }
  advanceDay() {
    if (this.health === Health.Susceptible || --this.daysLeft > 0) return;
    switch (this.health) {
      case Health.Exposed: return this.setHealth(Health.Infectious, 4 + nextInt(5));
      case Health.Infectious: return this.setHealth(Health.Immune, 30 + nextInt(60));
      case Health.Immune: return this.setHealth(Health.Susceptible, 0);
    }
  }
}

class Venue {
  visitors = [];
  constructor(kind, risk) {
    this.kind = kind;
    this.risk = risk;
  }
  spreadInfection(casesByKind) {
    let escapeProbability = 1;
    for (const visitor of this.visitors) {
      if (visitor.isInfectious()) escapeProbability *= 1 - this.risk;
    }
    if (escapeProbability < 1) {
      for (const visitor of this.visitors) {
        if (visitor.health === Health.Susceptible && nextInt(10000) / 10000 > escapeProbability) {
          visitor.exposeToInfection();
          casesByKind[this.kind]++;
        }
      }
    }
    this.visitors = [];
  }
}

const createVenues = (kind, risk, length) => Array.from({ length }, () => new Venue(kind, risk));

function main(size) {
  const homes = createVenues("home", 0.08, 1000), workplaces = createVenues("work", 0.015, 120);
  const shops = createVenues("shop", 0.008, 40), venues = [...homes, ...workplaces, ...shops];
  const people = Array.from({ length: 3000 }, () => new Person(pickItem(homes), pickItem(workplaces)));
  const casesByKind = { home: 0, work: 0, shop: 0 };
  const policies = [
    { kind: "work", applies: (day, activeCount) => day % 7 >= 5 || activeCount > 300 },
    { kind: "shop", applies: (day, activeCount) => activeCount > 200 && day % 2 === 0 },
  ];
  let hash = 0;
  for (let day = 0; day < size; day++) {
    const traveler = pickItem(people);
    if (traveler.health === Health.Susceptible) traveler.exposeToInfection();
    const activeCount = people.filter((person) => person.isInfectious()).length;
    const closed = policies.filter((policy) => policy.applies(day, activeCount)).map((policy) => policy.kind);
    for (const person of people) {
      const itinerary = [person.home, person.workplace];
      if (nextInt(3) === 0) itinerary.push(pickItem(shops));
      for (const venue of itinerary) {
        if (!closed.includes(venue.kind)) venue.visitors.push(person);
      }
    }
    for (const venue of venues) venue.spreadInfection(casesByKind);
    for (const person of people) person.advanceDay();
    hash = mixHash(hash, activeCount);
  }
  console.log(`${casesByKind.home} ${casesByKind.work} ${casesByKind.shop}`);
  console.log(String(people.reduce((total, person) => mixHash(total, person.infectionCount), hash)));
}

main(Number(process.argv[2]));
