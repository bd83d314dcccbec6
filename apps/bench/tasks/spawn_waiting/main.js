async function compute(index) {
  await null;
  return index % 7;
}

async function main(count) {
  let total = 0;
  for (let batch = 0; batch < count; batch++) {
    const tasks = [];
    for (let index = 0; index < 100; index++) tasks.push(compute(batch + index));
    for (const task of tasks) total += await task;
  }
  console.log(total);
}

main(Number(process.argv[2]));
