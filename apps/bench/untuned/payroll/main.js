"use strict";

let seed = 42;
function nextInt(bound) {
  seed = (seed * 1664525 + 1013904223) & 0x7fffffff;
  return Math.floor((seed / 2147483648) * bound);
}
const pickItem = (items) => items[nextInt(items.length)];

const mixHash = (hash, value) => (hash * 31 + value) % 10000019;

function hashText(hash, text) {
  for (let i = 0; i < text.length; i++) hash = mixHash(hash, text.charCodeAt(i));
  return hash;
}

class Employee {
  deductions = [];
  constructor(name, department, rate) {
    this.name = name;
    this.department = department;
    this.rate = rate;
  }
  computeGross() { return this.rate * 40; }
}

class HourlyEmployee extends Employee {
  computeGross(shifts) {
    const minutes = shifts.reduce((sum, shift) => sum + shift.end - shift.start, 0);
    const overtime = Math.max(0, minutes - 2400);
    const lateShifts = shifts.filter((shift) => shift.end > 20 * 60).length;
    return Math.floor((minutes * 2 + overtime) * this.rate / 120) + lateShifts * 1500;
  }
}

class SalesEmployee extends Employee {
  computeGross(shifts) {
    return this.rate * 25 + Math.floor(shifts.reduce((sum, shift) => sum + shift.sales, 0) * 4 / 100);
  }
}

const TAX_BRACKETS = [{ threshold: 180000, percent: 40 }, { threshold: 90000, percent: 28 }, { threshold: 25000, percent: 15 }];

function computeTax(amount) {
  let tax = 0;
  for (const { threshold, percent } of TAX_BRACKETS) {
    if (amount > threshold) {
      tax += Math.floor((amount - threshold) * percent / 100);
      amount = threshold;
    }
  }
  return tax;
}

const padNumber = (value) => String(value).padStart(2, "0");
const formatTime = (minutes) => `${padNumber(Math.floor(minutes / 60))}:${padNumber(minutes % 60)}`;
const formatLine = (label, cents) => `${label.padEnd(12)}${String(Math.floor(cents / 100)).padStart(8)}.${padNumber(cents % 100)}`;

function parseTime(text) {
  const [hours, minutes] = text.split(":");
  return Number(hours) * 60 + Number(minutes);
}

function generateTimesheet(employees) {
  const lines = [];
  for (const employee of employees) {
    for (let days = 4 + nextInt(3); days > 0; days--) {
      const start = 360 + nextInt(400), end = start + 360 + nextInt(240);
      lines.push(`${employee.name},${formatTime(start)},${formatTime(end)},${nextInt(300000)}`);
    }
  }
  return lines.join("\n");
}

function parseShift(line) {
  const [name, start, end, sales] = line.split(",");
  return { name, start: parseTime(start), end: parseTime(end), sales: Number(sales) };
}

function generateEmployee(id) {
  const name = `${pickItem(["Abe", "Costa", "Diaz", "Haas", "Okoye"])} ${id}`;
  const department = pickItem(["assembly", "finance", "retail", "shipping", "support"]);
  const rate = 1500 + nextInt(4000), pensionPercent = 2 + nextInt(6);
  const Kind = pickItem([Employee, SalesEmployee, HourlyEmployee, HourlyEmployee]);
  const employee = new Kind(name, department, rate);
  employee.deductions.push({ label: "Pension", compute: (gross) => Math.floor(gross * pensionPercent / 100) });
  if (id % 3 === 0) employee.deductions.push({ label: "Health", compute: (gross) => Math.min(4500, Math.floor(gross / 20)) });
  return employee;
}

function main(size) {
  const employees = Array.from({ length: 500 }, (_, id) => generateEmployee(id)), costs = new Map();
  let hash = 0;
  for (let week = 0; week < size; week++) {
    const shifts = Map.groupBy(generateTimesheet(employees).split("\n").map(parseShift), (shift) => shift.name);
    for (const employee of employees) {
      const gross = employee.computeGross(shifts.get(employee.name));
      const lines = [`${employee.name}, week ${week + 1}`, formatLine("Gross", gross)];
      let taxable = gross;
      for (const deduction of employee.deductions) {
        const amount = deduction.compute(gross);
        taxable -= amount;
        lines.push(formatLine(deduction.label, amount));
      }
      const tax = computeTax(taxable);
      lines.push(formatLine("Tax", tax), formatLine("Net", taxable - tax));
      hash = hashText(hash, lines.join("\n"));
      costs.set(employee.department, (costs.get(employee.department) ?? 0) + gross);
    }
  }
  for (const department of [...costs.keys()].sort()) console.log(`${department} ${costs.get(department)}`);
  console.log(String(hash));
}

main(Number(process.argv[2]));
