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

class User {
  friends = [];
  constructor(handle, city, interests) {
    this.handle = handle;
    this.city = city;
    this.interests = interests;
  }
  computeAffinity(other) {
    const sharedCount = this.interests.filter((interest) => other.interests.includes(interest)).length;
    return sharedCount * 4 + (this.city === other.city ? 5 : 0);
  }
}

const compareText = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

class Network {
  users = new Map();
  edgeCount = 0;
  addUser(user) { this.users.set(user.handle, user); }
  connectUsers(a, b) {
    if (a === b || a.friends.includes(b.handle)) return;
    a.friends.push(b.handle);
    b.friends.push(a.handle);
    this.edgeCount++;
  }
  suggestFriends(user, limit) {
    const mutualCounts = new Map();
    for (const friend of user.friends) {
      for (const handle of this.users.get(friend).friends) mutualCounts.set(handle, (mutualCounts.get(handle) ?? 0) + 1);
    }
    mutualCounts.delete(user.handle);
    for (const friend of user.friends) mutualCounts.delete(friend);
    return [...mutualCounts]
      .map(([handle, count]) => ({ handle, score: count * 10 + user.computeAffinity(this.users.get(handle)) }))
      .sort((a, b) => b.score - a.score || compareText(a.handle, b.handle))
      .slice(0, limit);
  }
  findSeparation(source, target, maxDepth) {
    let frontier = [source.handle];
    const visited = new Set(frontier);
    for (let depth = 1; depth <= maxDepth; depth++) {
      const next = [];
      for (const current of frontier) {
        for (const handle of this.users.get(current).friends) {
          if (handle === target.handle) return depth;
          if (visited.has(handle)) continue;
          visited.add(handle);
          next.push(handle);
        }
      }
      frontier = next;
    }
    return 0;
  }
}

function main(size) {
  const topics = ["chess", "cooking", "cycling", "films", "gardening", "hiking", "jazz", "photography", "tennis"];
  const network = new Network();
  const users = Array.from({ length: 4000 }, (_, id) => new User(
    `${pickItem(["alex", "kai", "mina", "noor", "sam"])}_${id}`, `city${Math.floor(id / 100)}`, topics.filter(() => nextInt(3) === 0)));
  users.forEach((user, id) => {
    network.addUser(user);
    for (let i = 0; i < 4; i++) network.connectUsers(user, users[(id + nextInt(40)) % 4000]);
    network.connectUsers(user, pickItem(users));
  });
  const separations = [0, 0, 0, 0];
  let hash = 0;
  for (let session = 0; session < size; session++) {
    const user = pickItem(users), suggestions = network.suggestFriends(user, 5);
    hash = hashText(hash, suggestions.map(({ handle, score }) => `${handle}:${score}`).join(","));
    if (suggestions.length > 0 && nextInt(4) === 0) network.connectUsers(user, network.users.get(suggestions[0].handle));
    separations[network.findSeparation(user, pickItem(users), 3)]++;
  }
  console.log(`${separations.join(" ")}\n${network.edgeCount} ${hash}`);
}

main(Number(process.argv[2]));
