let seed = 42;

function below(n) {
  seed = (Math.imul(seed, 1664525) + 1013904223) & 0x7fffffff;
  return (seed >> 8) % n;
}

// Not an Error, which would record a stack trace at each throw.
class Overdrawn {
  constructor(missing) {
    this.missing = missing;
  }
}

class Account {
  balance = 1000;

  withdraw(amount) {
    if (amount > this.balance) throw new Overdrawn(amount - this.balance);
    this.balance -= amount;
  }

  deposit(amount) {
    this.balance += amount;
  }
}

function transfer(payer, payee, amount) {
  payer.withdraw(amount);
  payee.deposit(amount);
}

function main(transfers) {
  const accounts = Array.from({ length: 100 }, () => new Account());
  let refused = 0, missing = 0, finished = 0;
  for (let i = 0; i < transfers; i++) {
    try {
      transfer(accounts[below(100)], accounts[below(100)], below(50));
    } catch (problem) {
      if (!(problem instanceof Overdrawn)) throw problem;
      refused++;
      missing += problem.missing;
    } finally {
      finished++;
    }
  }
  console.log(`${refused}\n${missing}\n${finished}`);
}

main(Number(process.argv[2]));
